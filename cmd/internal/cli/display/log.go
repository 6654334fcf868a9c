package display

import (
	"fmt"
	"log/slog"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// Log returns a Tell that writes one slog record per item on stderr. The format
// is "text" or "json"; "" gives text too, or nil if a person is reading.
func (s *Screen) Log(format string) (event.Tell, error) {
	var log *slog.Logger
	switch {
	case format == "" && s.NotesOnTerminal():
		return nil, nil
	case format == "" || format == "text":
		log = slog.New(slog.NewTextHandler(s.err, nil))
	case format == "json":
		log = slog.New(slog.NewJSONHandler(s.err, nil))
	default:
		return nil, fmt.Errorf("--log-format must be text or json, not %q", format)
	}
	return func(item event.Item) {
		inc := item.Incident
		facts := log.With("incident", inc.ID, "state", inc.State, "cause", inc.Diagnosis.Cause)
		switch item.Kind {
		case event.Diagnosed, event.Refined:
			facts.Warn(fmt.Sprintf("Incident %s: %s", inc.ID, headline(inc)),
				"summary", inc.Diagnosis.Summary, "next", List(inc.Diagnosis.Next))
		case event.Changed:
			write := facts.Info
			if inc.State == incident.HandedOff || inc.State == incident.Unrepaired {
				write = facts.Warn
			}
			write(fmt.Sprintf("Incident %s is %s", inc.ID, inc.State),
				"reason", inc.Reason, "attempts", len(inc.Attempts), "promptPath", inc.PromptPath)
		case event.Remark:
			log.Info(item.Text)
		case event.Warning:
			log.Error(item.Text)
		case event.Progress: // only worth showing on a terminal
		}
	}, nil
}
