package boot_test

import (
	"fmt"
	"log"

	"github.com/clawtriage/clawtriage/boot"
)

func Example() {
	self, err := boot.Self()
	if err != nil {
		log.Fatal(err)
	}
	liveness, _ := self.Liveness()
	fmt.Println(liveness)

	earlier := self
	earlier.BootID = "an earlier boot"
	fmt.Println(earlier.Liveness())

	elsewhere := earlier
	elsewhere.Hostname = "elsewhere"
	fmt.Println(elsewhere.Liveness())
	// Output:
	// alive
	// dead the machine has rebooted
	// unknown it ran on another machine ("elsewhere")
}
