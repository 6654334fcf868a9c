//go:build unix

package setup

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// strictSchtasks keeps each task as a file, and refuses what the real one does.
const strictSchtasks = `#!/bin/sh
PATH=/usr/bin:/bin
case "$*" in
"/Create /F /XML "*" /TN "*) [ "$(od -An -tx1 -N2 "$4")" = " ff fe" ] && cp "$4" "$HOME/$6" ;;
"/Query /TN "*) test -e "$HOME/$3" ;;
"/Delete /F /TN "*) rm "$HOME/$4" ;;
*) exit 1 ;;
esac
`

func TestAWindowsTaskIsInstalledAndRemoved(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "schtasks"), []byte(strictSchtasks), 0o700))
	env := osutil.Env{"HOME=" + dir, "PATH=" + dir}
	h, err := home.Open(env)
	must(err)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	must(err)
	target := Target{h, in}
	job := Job{Binary: `C:\R & D\clawtriage.exe`, Flags: []string{"--restore"}, Env: []string{`OPENCLAW_STATE_DIR=C:\o c\`}, Update: Weekly}
	for _, changes := range []bool{true, false} {
		result, err := target.Install(t.Context(), TaskScheduler, job)
		if must(err); result.Changed != changes || result.Update.Changed != changes {
			t.Errorf("got %+v", result)
		}
	}

	var task struct {
		OnBattery string `xml:"Settings>DisallowStartIfOnBatteries"`
		Every     string `xml:"Triggers>TimeTrigger>Repetition>Interval"`
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	text, err := osutil.ReadText(filepath.Join(dir, slot{Target: target}.name()), 1<<20)
	must(err)
	decoder := xml.NewDecoder(strings.NewReader(string(text)))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	const want = `--headless "C:\R & D\clawtriage.exe" once --restore --state-dir "C:\o c\\"`
	if must(decoder.Decode(&task)); task.OnBattery != "false" || task.Every != "PT1M" || task.Arguments != want {
		t.Errorf("got %+v", task)
	}

	result, err := target.Remove(t.Context(), TaskScheduler)
	left, _ := filepath.Glob(filepath.Join(dir, "clawtriage-*"))
	if must(err); !result.Changed || len(left) > 0 {
		t.Errorf("got %+v, and %q are left", result, left)
	}
	if got, err := target.Print(TaskScheduler, Job{Binary: `C:\%TEMP%.exe`}); err == nil {
		t.Errorf("printed %s", got.Text)
	}
}
