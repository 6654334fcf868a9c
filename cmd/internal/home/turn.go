package home

import (
	"io"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// NewTurn returns a turn with the config's stall limits, grace and guard rules. Its
// events are appended to logPath, and the guard's decisions to audit.jsonl beside it.
// The caller adds the agent, prompt, caps and the guard's folders, and closes the log.
func (h *Home) NewTurn(in *openclaw.Installation, logPath string) (agent.Turn, io.Closer, error) {
	dir := filepath.Dir(logPath)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return agent.Turn{}, nil, err
	}
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return agent.Turn{}, nil, err
	}
	return agent.Turn{
		Grace:     h.Config.Repair.Grace.Duration(),
		Stall:     h.Config.Turns.Stall.Duration(),
		ToolStall: h.Config.Turns.ToolStall.Duration(),
		Redactor:  in.Redactor(),
		Log:       log,
		Guard: &guard.Policy{
			AllowedTools:   h.Config.AllowedTools,
			DeniedPatterns: h.Config.DeniedBashPatterns,
			Audit:          filepath.Join(dir, "audit.jsonl"),
		},
	}, log, nil
}
