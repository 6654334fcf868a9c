package stalls

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestRecorderTellsEachAbortOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log, env := filepath.Join(dir, "gateway.log"), osutil.Env{"HOME=" + dir, "USERPROFILE=" + dir}
	must(0, os.WriteFile(filepath.Join(dir, "openclaw.json"), fmt.Appendf(nil, `{"logging":{"file":%q}}`, log), 0o600))
	h, in := must(home.Open(env)), must(openclaw.Select(openclaw.Selector{StateDir: dir}, env))
	add := func(text string) {
		f := must(os.OpenFile(log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		must(f.WriteString(text))
		must(0, f.Close())
	}
	expect := func(want ...string) {
		t.Helper()
		told := make(chan string, 100)
		var runs sync.WaitGroup
		for range 4 {
			runs.Go(func() {
				if err := NewRecorder(h, in, func(item event.Item) { told <- item.Text }).Run(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		if runs.Wait(); len(told) != len(want) {
			t.Fatalf("told %d aborts, want %q", len(told), want)
		}
		for _, w := range want {
			if got := <-told; !strings.Contains(got, w) {
				t.Errorf("told %q, want %q", got, w)
			}
		}
	}

	expect()
	if _, err := os.Stat(h.Dir); err == nil {
		t.Error("the home was made although there is no log")
	}
	// Each line of an abort may arrive in its own run, or in halves.
	add(warning(0, "a", "lastProgressAge=2s") + recovery(1, "a")[:70])
	expect()
	add(recovery(1, "a")[70:])
	expect("progressing (last progress 3s")
	add(outcome(1, "a"))
	expect()

	record := filepath.Join(h.InstallationDir(in), "stalls.json")
	before := must(os.Stat(record))
	if expect(); !os.SameFile(before, must(os.Stat(record))) {
		t.Error("an idle run wrote the record")
	}

	// What lies before the cursor is not read again, even after a rotation.
	must(0, os.WriteFile(log, []byte(warning(0, "a", "lastProgressAge=2s")+recovery(1, "x")+outcome(1, "x")), 0o600))
	add(recovery(100, "b"))
	rotated := filepath.Join(dir, "gateway.1.log")
	must(0, os.Rename(log, rotated))
	add(recovery(200, "c"))
	expect(" b at ", " c at ")

	must(0, os.Remove(log))
	must(0, os.Remove(rotated))
	expect()
	if got := must(Recorded(h, in)); len(got) != 3 || got[0].SessionKey != "c" || got[2].Verdict != Progressing {
		t.Errorf("recorded %+v", got)
	}
}

func TestRecorderFollowsAChangedLogFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	logTo := func(name, lines string) {
		log := filepath.Join(dir, name)
		must(0, os.WriteFile(log, []byte(lines), 0o600))
		must(0, os.WriteFile(filepath.Join(dir, "openclaw.json"), fmt.Appendf(nil, `{"logging":{"file":%q}}`, log), 0o600))
	}
	logTo("old.log", recovery(1, "a"))
	env := osutil.Env{"HOME=" + dir, "USERPROFILE=" + dir}
	h, in := must(home.Open(env)), must(openclaw.Select(openclaw.Selector{StateDir: dir}, env))
	var told []string
	recorder := NewRecorder(h, in, func(item event.Item) { told = append(told, item.Text) })
	must(0, recorder.Run(t.Context()))

	logTo("new.log", recovery(100, "b"))
	must(0, recorder.Run(t.Context()))
	if len(told) != 2 || !strings.Contains(told[1], " b at ") {
		t.Errorf("told %q, want the aborts of both logs", told)
	}
}
