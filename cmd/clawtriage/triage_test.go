//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

func TestTriageIncludesTheOpenFailureWithoutConsumingIt(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	var got display.TriageJSON
	w.decode(&got, "triage")
	if got.Diagnosis.Cause != cause.InvalidConfig || got.Findings[openclaw.SeverityError] == 0 || got.BundleError != nil {
		t.Fatalf("triage = %+v", got)
	}
	for _, path := range []string{*got.PromptPath, *got.BundlePath, *got.FailurePath} {
		if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 || filepath.Dir(path) != w.state("logs/support") {
			t.Errorf("%s has mode %o", path, mode)
		}
	}
	wantText(t, read(*got.PromptPath), filepath.Base(*got.BundlePath), "invalid-config")
	wantText(t, got.SuggestedCommands[len(got.SuggestedCommands)-1], "triage --run --update-result "+*got.FailurePath)
	wantText(t, w.run("explain", *got.FailurePath), "invalid-config")
	w.wantLaunches(0)

	wantText(t, w.run("once"), "Cause ", "handed-off")
	if inc := w.want(incident.HandedOff, 0); len(w.incidents()) != 1 || inc.Copies != 1 {
		t.Errorf("triage's own files were taken for failures: %+v", w.incidents())
	}
}

func TestTriageOfAHealthyInstallation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var got display.TriageJSON
	w.decode(&got, "triage", "--no-export")
	if got.Diagnosis != nil || got.BundlePath != nil || got.BundleError != nil || got.FailurePath != nil || got.PromptPath == nil {
		t.Errorf("triage = %+v", got)
	}
}

func TestTriageRefusesBadFlags(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for args, want := range map[string]string{
		"--run --json": "cannot be combined", "--run --agent pi": "cannot be combined", "--run --non-interactive": "cannot be combined",
		"--run": "needs a terminal", "--agent vim": `"vim"`, "--update-result nowhere.json": "nowhere.json",
	} {
		wantText(t, w.start(append([]string{"triage"}, strings.Fields(args)...)...).wait(1), want)
	}
}
