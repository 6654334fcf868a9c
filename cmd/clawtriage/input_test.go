//go:build unix

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// endless is input that never ends. It counts what was taken from it.
type endless struct{ taken int }

func (e *endless) Read(p []byte) (int, error) {
	e.taken += len(p)
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

// Invariant 7: input past its limit is refused by name, without reading on.
func TestEndlessInputIsRefused(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.New(t)
	for _, c := range []struct {
		command, want string
		limit         int
	}{
		{"explain", "stdin: a line is longer than 8 MiB", 8 << 20},
		{"redact --json", "stdin: larger than 64 MiB", 64 << 20},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), e2etest.Patience)
		cmd, input := exec.CommandContext(ctx, w.Bin("clawtriage"), strings.Fields(c.command)...), &endless{}
		cmd.Env, cmd.Stdin = w.Env, input
		out, _ := cmd.CombinedOutput()
		cancel()
		const pipe = 2 << 20 // at most this much is written and never read
		if e2etest.WantText(t, string(out), c.want); cmd.ProcessState.ExitCode() != 1 || input.taken > c.limit+pipe {
			t.Errorf("%s exited %d after %d bytes", c.command, cmd.ProcessState.ExitCode(), input.taken)
		}
	}
}

// Invariant 7: so is a file too large for memory. These are sparse.
func TestHugeFilesAreRefused(t *testing.T) {
	t.Parallel()
	for path, c := range map[string]struct {
		command, want string
		exit          int
	}{
		".clawtriage/config.json5":                              {"once", "config.json5: larger than 1 MiB", 1},
		".clawtriage/templates/big.yaml":                        {"auto templates", "larger than 256 KiB", 1},
		".openclaw/logs/support/openclaw-update-failure-1.json": {"once", "larger than 64 KiB", 0},
		".openclaw/openclaw.json":                               {"redact", "openclaw.json: larger than 2 MiB", 0},
	} {
		w := e2etest.New(t)
		e2etest.Write(w.Home(path), "{")
		e2etest.Must(0, os.Truncate(w.Home(path), 64<<30))
		e2etest.WantText(t, w.Start(strings.Fields(c.command)...).Wait(c.exit), c.want)
	}
}

// Invariant 7: and so are words past their limit.
func TestLongWordsAreRefused(t *testing.T) {
	t.Parallel()
	w, _ := storedWorld(t, "testdata/stored/v1")
	e2etest.WantText(t, w.Start("auto", "approve", string(w.Task().ID), strings.Repeat("x", maxNote+1)).Wait(1), "8 KiB")
	w.Configure(map[string]any{"postmortem.prompt": strings.Repeat("x", 4001)})
	e2etest.WantText(t, w.Start("debug", "check").Wait(1), "postmortem.prompt", "4000")
}

// A saving is one way in which a text reaches the disk. One that is lossy may be refused instead.
type saving struct {
	save  func(string) string
	fault string
}

func savings() map[string]saving {
	lines := func(end string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, "\n", end) }
	}
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			return e2etest.Must(unicode.UTF16(order, mark).NewEncoder().String(lines("\r\n")(s)))
		}
	}
	return map[string]saving{
		"BOM and CRLF":     {save: func(s string) string { return "\ufeff" + lines("\r\n")(s) }},
		"CR":               {save: lines("\r")},
		"no final newline": {save: strings.TrimSpace},
		"stray space":      {save: func(s string) string { return "\n\n" + lines(" \t\n\n")(s) }},
		"UTF-16LE":         {save: utf16(unicode.LittleEndian, unicode.UseBOM)},
		"UTF-16BE":         {save: utf16(unicode.BigEndian, unicode.UseBOM)},
		"Windows-1252":     {save: func(s string) string { return e2etest.Must(charmap.Windows1252.NewEncoder().String(s)) }},
		"UTF-16, no BOM":   {utf16(unicode.LittleEndian, unicode.IgnoreBOM), `\x00`},
		"curly quotes":     {func(s string) string { return strings.ReplaceAll(s, `"`, "”") }, "invalid character"},
	}
}

// Invariants 4 and 7: a file gives the same result however it was saved, or a message that names it and its fault.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const secret = "Zq7x" + "Zq7xZq7x" // known only from OpenClaw's config
	for path, c := range map[string]struct{ text, command, want string }{
		"failure.json":             {e2etest.Read("../internal/e2etest/fake/testdata/failures/invalid-config.json"), "explain failure.json", "invalid-config"},
		".clawtriage/config.json5": {"// café\n{\n  \"maxCostUsd\": 7.5, // a day\n}\n", "auto defaults", "7.50"},
		".openclaw/openclaw.json":  {"// café\n{\n  gateway: { auth: { token: \"" + secret + "\" } }, // ours\n}\n", "redact note", "it is [redacted]"},
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			e2etest.Write(w.Home("note"), "it is "+secret+"\n")
			e2etest.Write(w.Home(path), c.text)
			clean := w.Run(strings.Fields(c.command)...)
			e2etest.WantText(t, clean, c.want)
			for name, s := range savings() {
				e2etest.Write(w.Home(path), s.save(c.text))
				p := w.Start(strings.Fields(c.command)...)
				_ = p.Cmd.Wait() // the output tells
				got := p.Output()
				if named := s.fault != "" && strings.Contains(got, filepath.Base(path)) && strings.Contains(got, s.fault); got != clean && !named {
					t.Errorf("%s gave:\n%s", name, got)
				}
			}
		})
	}
}
