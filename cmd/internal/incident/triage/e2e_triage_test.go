//go:build unix

package triage_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

func TestTriageIncludesTheOpenFailureWithoutConsumingIt(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	var got display.TriageJSON
	w.Decode(&got, "triage")
	if got.Diagnosis.Cause != cause.InvalidConfig || got.Findings[openclaw.SeverityError] == 0 || got.BundleError != nil {
		t.Fatalf("triage = %+v", got)
	}
	for _, path := range []string{*got.PromptPath, *got.BundlePath, *got.FailurePath} {
		if mode := e2etest.Must(os.Stat(path)).Mode().Perm(); mode != 0o600 || filepath.Dir(path) != w.State("logs/support") {
			t.Errorf("%s has mode %o", path, mode)
		}
	}
	e2etest.WantText(t, e2etest.Read(*got.PromptPath), filepath.Base(*got.BundlePath), "invalid-config")
	e2etest.WantText(t, got.SuggestedCommands[len(got.SuggestedCommands)-1], "triage --run --update-result "+*got.FailurePath)
	e2etest.WantText(t, w.Run("explain", *got.FailurePath), "invalid-config")
	w.WantLaunches(0)

	e2etest.WantText(t, w.Run("once"), "Cause ", "handed-off")
	if inc := w.Want(incident.HandedOff, 0); len(w.Incidents()) != 1 || inc.Copies != 1 {
		t.Errorf("triage's own files were taken for failures: %+v", w.Incidents())
	}
}

func TestTriageOfAHealthyInstallation(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	var got display.TriageJSON
	w.Decode(&got, "triage", "--no-export")
	if got.Diagnosis != nil || got.BundlePath != nil || got.BundleError != nil || got.FailurePath != nil || got.PromptPath == nil {
		t.Errorf("triage = %+v", got)
	}
}

func TestTriageRefusesBadFlags(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	for args, want := range map[string]string{
		"--run --json": "cannot be combined", "--run --agent pi": "cannot be combined", "--run --non-interactive": "cannot be combined",
		"--run": "needs a terminal", "--agent vim": `"vim"`, "--update-result nowhere.json": "nowhere.json",
	} {
		e2etest.WantText(t, w.Start(append([]string{"triage"}, strings.Fields(args)...)...).Wait(1), want)
	}
}
