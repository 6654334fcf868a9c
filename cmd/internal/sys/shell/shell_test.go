//go:build unix

package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTextStaysText(t *testing.T) {
	words := []string{"", "a b", "it's", `"\`, "$HOME", "$(echo x)", "`echo x`", "*", "~", "#", "a;b", "a\nb", "é", "=ls"}
	stdin := filepath.Join(t.TempDir(), "it's $x")
	if err := os.WriteFile(stdin, []byte("input"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := Command{Env: []string{"V=~ '$x"}, Argv: append([]string{"sh", "-c", `printf '%s|' "$V" "$@"; cat`, "sh"}, words...), Stdin: stdin}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", c.POSIX()).Output()
	if want := "~ '$x|" + strings.Join(words, "|") + "|input"; err != nil || string(got) != want {
		t.Errorf("%s\ngot %q, %v\nwant %q", c, got, err, want)
	}
}

func TestJoinQuotesOnlyWhatNeedsIt(t *testing.T) {
	if got, want := Join("npm", "--a=/b", "openclaw@1.2", "=x"), "npm --a=/b openclaw@1.2 '=x'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
