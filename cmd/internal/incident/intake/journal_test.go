package intake

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestVersionIsReadAgainOnlyIfThePackageMayHaveChanged(t *testing.T) {
	t.Parallel()
	m := memory{Program: openclaw.Program{Root: t.TempDir()}}
	path := filepath.Join(m.Program.Root, "package.json")
	now, old := time.Now().Add(settleTime), time.Now().Add(-time.Hour)
	for _, step := range []struct {
		written  string
		modified time.Time
		want     string
	}{
		{"1.0.1", now, "1.0.1"},
		{"1.0.2", now, "1.0.2"}, // too recent for its stamp to be trusted
		{"1.0.3", old, "1.0.3"},
		{"1.0.4", old, "1.0.3"}, // not opened
		{"1.0.5", old.Add(time.Minute), "1.0.5"},
	} {
		if err := os.WriteFile(path, fmt.Appendf(nil, `{"version":%q}`, step.written), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, step.modified, step.modified); err != nil {
			t.Fatal(err)
		}
		if m.readVersion(); m.Version != step.want {
			t.Errorf("after %s was written, the version is %s, want %s", step.written, m.Version, step.want)
		}
	}
}
