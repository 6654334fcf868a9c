//go:build unix

package home

import (
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestAHomeThatStaysOpenIsAFault(t *testing.T) {
	h, err := Open(osutil.Env{"HOME=" + t.TempDir(), Variable + "=" + t.TempDir()})
	if err == nil {
		err = os.Chmod(h.Dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := h.CheckPrivate(); err == nil || !strings.Contains(err.Error(), "mode 755") {
		t.Errorf("an open home gave %v", err)
	}
	h.MakePrivate()
	if err := h.CheckPrivate(); err != nil {
		t.Error(err)
	}
}
