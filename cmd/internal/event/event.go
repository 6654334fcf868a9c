// Package event is what the workflows have to tell the user. Its text is already redacted.
package event

import "github.com/clawtriage/clawtriage/cmd/internal/incident"

// A Kind says what an Item is about.
type Kind string

// The kinds of item. Each is told once, except Progress.
const (
	Diagnosed Kind = "diagnosed" // a new incident
	Refined   Kind = "refined"   // an incident has another cause than it was filed with
	Changed   Kind = "changed"   // an incident's state or reason changed
	Remark    Kind = "remark"    // a result that concerns no single incident
	Warning   Kind = "warning"   // something we could not do, which stopped nothing else
	Progress  Kind = "progress"  // what is being waited for; only worth showing on a terminal
)

// An Item is one thing to tell. Diagnosed, Refined and Changed have an Incident, the rest a Text.
type Item struct {
	Kind     Kind
	Incident incident.Incident
	Text     string
	// Repairing says that an attempt follows the diagnosis, so that its next steps are not yet for the user.
	Repairing bool
}

// A Tell receives items. It must be safe for concurrent use.
type Tell func(Item)

// Say tells a text.
func (t Tell) Say(kind Kind, text string) { t(Item{Kind: kind, Text: text}) }

// Warn tells a warning.
func (t Tell) Warn(text string) { t.Say(Warning, text) }
