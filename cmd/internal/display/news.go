package display

import "github.com/clawtriage/clawtriage/cmd/internal/news"

// Tell prints an item of news for a person.
func (s *Screen) Tell(item news.Item) {
	switch item.Kind {
	case news.Diagnosed:
		s.diagnosed(item.Incident)
	case news.Changed:
		s.Changed(item.Incident)
	case news.Remark:
		s.Say("%s", item.Text)
	case news.Warning:
		s.Warn(item.Text)
	case news.Progress:
		s.Progress(item.Text)
	}
}

// Aside prints an item that concerns no incident on stderr, for when stdout is kept for JSON.
func (s *Screen) Aside(item news.Item) {
	if item.Kind == news.Remark {
		s.Note("%s", item.Text)
	} else {
		s.Tell(item)
	}
}
