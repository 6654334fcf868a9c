package repair

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/cmd/internal/textfile"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	maxConfig = 2 << 20
	maxDiff   = 8 << 10
)

// copyConfig saves the config byte for byte, secrets included, so that it can
// be restored. It returns the copy's path, or "" if there is no config.
func (a *attempt) copyConfig() (string, error) {
	data, err := os.ReadFile(a.In.ConfigPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	path := a.store.Path(a.inc.ID, fmt.Sprintf("openclaw.before-%d.json", len(a.inc.Attempts)+1))
	return path, queue.WriteFile(path, data)
}

// configDiff is what changed since the copy was made, redacted.
func (h *handoff) configDiff(copyPath string) string {
	before, err := textfile.Read(copyPath, maxConfig)
	if err != nil {
		return ""
	}
	after, _ := textfile.Read(h.In.ConfigPath, maxConfig) // a config that is gone shows as deleted
	// Each version knows secrets that the other may not.
	old, current := h.In.WithConfig(copyPath), h.In.Reload()
	clean := func(text []byte) string { return old.Redactor().Text(current.Redact(string(text))) }
	return redact.Clip(udiff.Unified("before", "after", clean(before), clean(after)), maxDiff)
}
