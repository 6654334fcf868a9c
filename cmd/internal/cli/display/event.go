package display

import (
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
)

// Tell prints an event for a person. Beside JSON, incidents are left out and remarks go to stderr.
func (s *Screen) Tell(item event.Item) {
	switch item.Kind {
	case event.Diagnosed:
		s.diagnosed(fmt.Sprintf("%s (%s)", headline(item.Incident), Time(item.Incident.Time)), item)
	case event.Refined:
		s.diagnosed("it now shows another cause", item)
	case event.Changed:
		s.Changed(item.Incident)
	case event.Remark:
		if s.AsJSON {
			s.Note("%s", item.Text)
		} else {
			s.Say("%s", item.Text)
		}
	case event.Warning:
		s.Warn(item.Text)
	case event.Progress:
		s.Progress(item.Text)
	}
}

// Aside prints an item that concerns no incident on stderr, for when stdout is kept for a result.
func (s *Screen) Aside(item event.Item) {
	if item.Kind == event.Remark {
		s.Note("%s", item.Text)
	} else {
		s.Tell(item)
	}
}
