package queue_test

import (
	"fmt"
	"log"
	"os"

	"github.com/clawtriage/clawtriage/queue"
)

type letter struct {
	To   string
	Sent bool
}

func (l letter) Settled() bool { return l.Sent }

func Example() {
	dir, err := os.MkdirTemp("", "outbox")
	must(err)
	defer func() { must(os.RemoveAll(dir)) }()

	outbox := queue.New[letter](dir, 1)
	must(outbox.PutAll(map[string]letter{"a": {To: "sales"}, "b": {To: "support"}}))

	hold, err := outbox.Take("a")
	must(err)
	_, err = outbox.Take("a")
	fmt.Println(err)

	_, err = outbox.Update("a", func(l *letter, _ bool) error {
		l.Sent = true
		return nil
	})
	must(err)
	must(hold.Release())

	waiting, err := outbox.List(queue.Open, queue.Working)
	must(err)
	fmt.Println(waiting)
	// Output:
	// take a: a live worker holds the item
	// [{support false}]
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
