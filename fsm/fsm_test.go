package fsm_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/clawtriage/clawtriage/fsm"
)

type rule = fsm.Rule[string, string]

func door() *fsm.Table[string, string] {
	return fsm.New("shut",
		rule{From: []string{"shut"}, On: "push", To: "half-open"},
		rule{From: []string{"half-open"}, On: "push", To: "open"},
		rule{From: []string{"half-open", "open"}, On: "pull", To: "shut"},
	)
}

func Example() {
	type rule = fsm.Rule[string, string]
	light := fsm.New("off",
		rule{From: []string{"off"}, On: "press", To: "on"},
		rule{From: []string{"on"}, On: "press", To: "off"},
	)
	fmt.Println(light.Next("off", "press"))
	fmt.Println(light.Next("on", "kick"))
	// Output:
	// on <nil>
	// on event "kick" is not allowed in state "on"
}

func ExampleTable_Mermaid() {
	fmt.Print(door().Mermaid())
	// Output:
	// stateDiagram-v2
	//     state "half-open" as s1
	//     [*] --> shut
	//     shut --> s1: push
	//     s1 --> open: push
	//     s1 --> shut: pull
	//     open --> shut: pull
}

func TestRefusalNamesStateAndEvent(t *testing.T) {
	got, err := door().Next("open", "push")
	refused, ok := errors.AsType[*fsm.RefusedError](err)
	if !ok || got != "open" || refused.State != "open" || refused.Event != "push" {
		t.Fatalf("Next = %q, %v", got, err)
	}
}

func TestAmbiguousTablePanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("New accepted two rules for one state and event")
		}
	}()
	fsm.New("a", rule{From: []string{"a"}, On: "go", To: "b"}, rule{From: []string{"a"}, On: "go", To: "c"})
}
