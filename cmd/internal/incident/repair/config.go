package repair

import (
	"errors"
	"io/fs"
	"os"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	maxConfig = 2 << 20
	maxDiff   = 8 << 10
)

// CopyConfig saves the config at path byte for byte, secrets included, so that
// it can be restored. It returns path, or "" if there is no config.
func CopyConfig(in *openclaw.Installation, path string) (string, error) {
	data, err := os.ReadFile(in.ConfigPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return path, queue.WriteFile(path, data)
}

// configDiff is what changed since the copy was made, redacted.
func (h *handoff) configDiff(copyPath string) string {
	before, err := osutil.ReadText(copyPath, maxConfig)
	if err != nil {
		return ""
	}
	after, _ := osutil.ReadText(h.View.In.ConfigPath, maxConfig) // a config that is gone shows as deleted
	// Each version knows secrets that the other may not.
	old, current := h.View.In.WithConfig(copyPath), h.View.In.Reload()
	clean := func(text []byte) string { return old.Redactor().Text(current.Redact(string(text))) }
	return redact.Clip(udiff.Unified("before", "after", clean(before), clean(after)), maxDiff)
}
