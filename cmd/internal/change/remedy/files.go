package remedy

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// putBackFiles mends the snapshot's own build, and a service that is lost or stale.
func putBackFiles(s Situation) []Plan {
	if !s.Report.IsBroken() {
		return nil
	}
	code := s.Diff.PackageDamage()
	if s.Diff.Installed == "" && len(s.Diff.UnreadableState()) > 0 {
		code = nil // the package that is gone has migrated the state
	}
	plan := Plan{What: "put back damaged files and the service", Evidence: "they are missing or damaged"}
	if len(code) > 0 && s.Diff.Installed == "" {
		plan.Rewrite = s.Config.Carried
	}
	return s.putBack(plan, code, s.serviceDamage())
}

func (s Situation) serviceDamage() []snapshot.Change {
	if !s.Report.IsDown() || s.ServiceRemoved {
		return nil
	}
	return s.Diff.ServiceDamage()
}

// putBackEditedFiles needs evidence, as they may be the user's patches: an error names them, or the CLI does not load.
func putBackEditedFiles(s Situation) []Plan {
	edits := s.Diff.PackageEdits()
	if !s.Report.IsBroken() {
		return nil
	}
	errors := s.Crash.Text + s.Report.Of(check.CLI).Detail
	named := snapshot.Narrow(edits, func(path string, _ time.Time) bool {
		// Every stack passes through the entry script, so only the file that threw counts.
		return path != tree.Whole && strings.HasSuffix(firstScript.FindString(errors), "/"+filepath.ToSlash(path))
	})
	plans := s.putBack(Plan{What: "put back the file that threw", Evidence: "an error names it"}, named)
	if !s.Report.Fails(check.CLI) {
		return plans
	}
	const evidence = "the CLI does not load"
	return slices.Concat(plans,
		s.putBack(Plan{What: "put back the files that changed last", Evidence: evidence}, s.suspects(edits)),
		s.putBack(Plan{What: "put back all changed files", Evidence: evidence}, edits))
}

var firstScript = lazyregexp.MustCompile(`/[^\s:'"()]+\.(?:[cm]?js|json|node)\b`)
