package cause

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A phrase or code that the table gives to an earlier row, or that is blanked as noise, is dead.
func TestEveryPatternNamesItsRow(t *testing.T) {
	for _, r := range table {
		for _, phrase := range slices.Concat(r.says, r.hints) {
			if phrase != strings.ToLower(phrase) || slices.Contains(strings.Split(phrase, "*"), "") {
				t.Fatalf("%s: malformed phrase %q", r.id, phrase)
			}
			text := "x/" + strings.ReplaceAll(phrase, "*", " x ")
			if got := Diagnose(update("", failed("step", text)), Install{}).Cause; got != r.id {
				t.Errorf("%s: %q gives %s", r.id, phrase, got)
			}
		}
		for _, code := range slices.Concat(r.codes, r.phases) {
			if got := Diagnose(update(strings.ReplaceAll(code, "*", "x")), Install{}).Cause; got != r.id {
				t.Errorf("%s: code %q gives %s", r.id, code, got)
			}
		}
	}
}

func allSteps(r row) (steps []string) {
	for _, s := range r.first {
		steps = append(steps, s.step)
	}
	return append(steps, r.next...)
}

func TestNextStepsCanBePasted(t *testing.T) {
	// Interactive zsh takes # for a command, so a comment holds nothing that a shell would act on.
	plain := regexp.MustCompile(`^[\w ,.:+/@-]*$`)
	const hostile = `EACCES, mkdir '/a/$(b);c' plugin "d$(e)" consent; Cannot find module '@f/g$(h)'; spawn git ENOENT; ` +
		`env var "I$(j)"; - k.l: Unrecognized key: "m;n"; port 1 is in use; written by OpenClaw 2026.9.6`
	const root = "/srv/it's $(here)/openclaw"
	for _, r := range table {
		for _, manager := range []openclaw.PackageManager{"", openclaw.NPM, openclaw.PNPM, openclaw.Bun, openclaw.Git} {
			for _, in := range []Install{{Manager: manager}, {Manager: manager, Profile: "work", Prefix: root, Root: root, Version: "2026.9.4", Snapshot: true}} {
				steps := advice{Install: in, update: true, text: hostile}.steps(allSteps(r))
				if len(steps) == 0 {
					t.Errorf("%s has no next step", r.id)
				}
				for _, line := range steps {
					command, comment, _ := strings.Cut(line, "# ")
					file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
					if err != nil || !plain.MatchString(comment) {
						t.Fatalf("%s: %q: %v", r.id, line, err)
					}
					for node := range syntax.Preorder(file) {
						if _, ok := node.(*syntax.CmdSubst); ok && in.Root != "" && !strings.Contains(line, "$(id -u)") {
							t.Errorf("%s: %q runs part of a path", r.id, line)
						}
					}
					if in.Profile != "" && strings.HasPrefix(command, "openclaw ") && !strings.HasPrefix(command, "openclaw --profile work ") {
						t.Errorf("%s: %q lacks the profile", r.id, line)
					}
				}
			}
		}
	}
}

func TestNextStepsFitTheInstall(t *testing.T) {
	for _, c := range []struct {
		in            Install
		mode, version string
		want          string
	}{
		{Install{Prefix: "/opt/oc"}, "npm", "2026.9.5", "npm install -g openclaw@2026.9.5 --allow-scripts=openclaw --prefix /opt/oc  #"},
		{Install{}, "pnpm", "2026.9.5-1", "pnpm add -g --force --allow-build=openclaw openclaw@2026.9.5-1  #"},
		{Install{Manager: openclaw.Bun, Version: "2026.9.6"}, "npm", "2026.9.5", "bun add -g --force --trust openclaw@2026.9.6  #"},
		{Install{Root: "/src/oc"}, "git", "", "pnpm --dir /src/oc install --frozen-lockfile && pnpm --dir /src/oc build  #"},
		{Install{}, "npm", "1.2.3; echo no", "# If the file is really gone"},
		{Install{}, "echo no", "1.2.3\n", "# If the file is really gone"},
	} {
		f := doctor("Cannot find module 'x'")
		f.Result.Mode, f.Result.Before.Version, f.Result.Root = c.mode, c.version, "echo no"
		next := Diagnose(f, c.in).Next
		if !strings.HasPrefix(next[1], c.want) || strings.Contains(strings.Join(next, "\n"), "echo no") {
			t.Errorf("got %q, want %q", next, c.want)
		}
	}
}

func TestOnlyAnUpdateIsRetried(t *testing.T) {
	const retry = "clawtriage update"
	if next := Diagnose(doctor("ENOSPC"), Install{}).Next; !slices.Contains(next, retry) {
		t.Errorf("an update: %q", next)
	}
	if next := Diagnose(down(openclaw.Outage, "ENOSPC"), Install{}).Next; slices.Contains(next, retry) {
		t.Errorf("an outage: %q", next)
	}
}

func TestDocsListTheTable(t *testing.T) {
	var want strings.Builder
	want.WriteString("|---|---|---|\n")
	for _, r := range table {
		fmt.Fprintf(&want, "| `%s` | %s | %s |\n", r.id, r.summary, r.who)
	}
	doc, err := os.ReadFile("../../../../docs/reference/causes.md")
	if err != nil || !strings.Contains(strings.ReplaceAll(string(doc), "\r", ""), want.String()+"\n") {
		t.Errorf("docs/reference/causes.md (%v) should hold:\n%s", err, &want)
	}
}
