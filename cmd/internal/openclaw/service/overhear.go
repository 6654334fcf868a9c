package service

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Overhear starts a unit that keeps dying once more, and returns its error output, not yet redacted. It is for a
// systemd whose journal cannot be read. A drop-in in runtimeDir redirects that one start. If anything fails, it is "".
func (d *Definition) Overhear(ctx context.Context, h Host, runtimeDir string) string {
	if state := d.State(ctx, h.Query); d.Manager != Systemd || !filepath.IsAbs(runtimeDir) || (state != Restarting && state != GivenUp) {
		return ""
	}
	dir, output := filepath.Join(runtimeDir, "systemd", "user", d.Name+".d"), filepath.Join(runtimeDir, d.Name+".errors")
	dropIn := filepath.Join(dir, "zz-clawtriage.conf")
	setting := "[Service]\nStandardError=file:" + strings.ReplaceAll(output, "%", "%%") + "\n"
	if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(output, nil, 0o600) != nil {
		return ""
	}
	defer func() { _ = os.Remove(output) }()
	_ = os.WriteFile(dropIn, []byte(setting), 0o600)
	for _, args := range [][]string{{"daemon-reload"}, {"reset-failed", d.Name}, {"restart", d.Name}} {
		_ = h.Run(ctx, append([]string{"systemctl", "--user"}, args...)...)
	}
	_, _ = os.Remove(dropIn), h.Run(ctx, "systemctl", "--user", "daemon-reload")
	// OpenClaw records by itself a crash that comes later than this.
	osutil.Poll(ctx, AskLimit, func() bool { return d.State(ctx, h.Query) != Running })
	text, _, _ := osutil.ReadTail(output, maxFile)
	return string(text)
}
