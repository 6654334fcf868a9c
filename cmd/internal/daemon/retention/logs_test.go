//go:build unix

package retention

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheWatchLogIsRotatedUnderItsWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "watch.log")
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, text := range []string{strings.Repeat("x", maxLog), "before\n", "after\n"} {
		if _, err := log.WriteString(text); errors.Join(err, rotateLogs(filepath.Dir(path))) != nil {
			t.Fatal(err)
		}
	}
	current, _ := os.ReadFile(path)
	old, _ := os.ReadFile(path + ".1")
	if string(current) != "after\n" || len(old) != maxLog || !strings.HasSuffix(string(old), "before\n") {
		t.Errorf("the log holds %.20q, and the one before %d bytes", current, len(old))
	}
}
