package setup

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestTaskCommand(t *testing.T) {
	target := Target{&home.Home{}, &openclaw.Installation{StateDir: `C:\oc`}}
	job := Job{Binary: `C:\My Tools\clawtriage.exe`, Flags: []string{"--repair"}, Env: []string{`OPENCLAW_STATE_DIR=C:\oc`}}
	got, err := target.Print(TaskScheduler, job)
	if want := ` /SC MINUTE /MO 5 /TR "\"C:\My Tools\clawtriage.exe\" once --repair --state-dir C:\oc"` + "\n"; err != nil || !strings.HasSuffix(got.Text, want) {
		t.Errorf("got %q, %v; want it to end in %q", got.Text, err, want)
	}
	job.Update = Weekly
	got, err = target.Print(TaskScheduler, job)
	want := `-update /SC WEEKLY /D SUN /ST 04:17 /TR "\"C:\My Tools\clawtriage.exe\" update --yes --state-dir C:\oc"` + "\n"
	if err != nil || !strings.HasSuffix(got.Update.Text, want) {
		t.Errorf("got %+v, %v; want it to end in %q", got.Update, err, want)
	}
	for _, binary := range []string{`C:\a&b.exe`, `C:\%TEMP%.exe`, strings.Repeat("x", maxTaskRun)} {
		if got, err := target.Print(TaskScheduler, Job{Binary: binary}); err == nil {
			t.Errorf("printed %s", got.Text)
		}
	}
}
