package display

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

func noEnv(string) string { return "" }

func printed(show func(*Screen)) string {
	var out strings.Builder
	show(New(&out, io.Discard, noEnv))
	return out.String()
}

func TestLayout(t *testing.T) {
	var fields Fields
	fields.Add("Empty", "")
	fields.Add("Next", "", "first", "second")
	for name, c := range map[string]struct {
		show func(*Screen)
		want string
	}{
		"columns count characters": {
			func(s *Screen) { s.Table([][]string{{"ééé", "a"}, {"x", "b"}}) }, "ééé  a\nx    b\n",
		},
		"a cell cannot add a row or an escape": {
			func(s *Screen) { s.Table([][]string{{"a\nb\x1b[31m"}}) }, "a b\n",
		},
		"a label is printed once, and only with a value": {
			func(s *Screen) { s.Section("Title", fields) }, "Title\n  Next  first\n        second\n",
		},
		"JSON keeps markup, and has no null list": {
			func(s *Screen) { s.AsJSON = true; s.JSONLine([]any{"<a>", List[int](nil)}) }, `["<a>",[]]` + "\n",
		},
		"words have no JSON beside them": {func(s *Screen) { s.JSON(1); s.Say("one") }, "one\n"},
		"JSON has no words beside it":    {func(s *Screen) { s.AsJSON = true; s.JSON(1); s.Say("one") }, "1\n"},
		"progress needs a terminal":      {func(s *Screen) { s.Progress("waiting") }, ""},
		"a check is repeated only if it changed": {
			func(s *Screen) {
				before := []check.Check{{Name: "a", Status: check.Pass}, {Name: "b", Status: check.Pass}}
				s.NewChecks([]check.Check{before[0], {Name: "b", Status: check.Fail, Detail: "why"}}, before)
			},
			"b         fail     why\n",
		},
	} {
		if got := printed(c.show); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWording(t *testing.T) {
	stateOnly := Restore{Left: []Change{{Part: snapshot.State, Path: "db"}}}
	recovery := Recovery{
		Snapshot:      &Snapshot{ID: "s1", Version: "2.0", Taken: time.Now().Add(-72 * time.Hour)},
		SnapshotDelay: &Delay{Detail: "no room"},
		RolledBack:    &Rollback{From: "3.0", To: "2.0", Times: 2},
	}
	down := Overview{Gateway: GatewayNow{State: GatewayDown, Detail: "refused"}}
	for _, c := range []struct {
		show func(*Screen)
		want []string
	}{
		{
			func(s *Screen) { s.Overview(down, Recovery{}, openclaw.Address{Profile: "work"}) },
			[]string{"of unknown version: the Gateway is down (refused).", "clawtriage check --profile work", "No snapshot"},
		},
		{
			func(s *Screen) { s.Overview(down, recovery, openclaw.Address{}) },
			[]string{"s1 of 2.0, 3d old", "No newer one yet: no room", "from 3.0 to 2.0", "(2 times so far)"},
		},
		{func(s *Screen) { s.RestorePlan(stateOnly) }, []string{"Only the state differs."}},
		{func(s *Screen) { s.RestorePlan(Restore{}) }, []string{"Nothing differs."}},
		{func(s *Screen) { s.RestorePlan(Restore{Changes: make([]Change, 23)}) }, []string{"and 3 more"}},
		{
			func(s *Screen) { s.TaskLog([]task.Line{{Text: "one\nTask 1 is done"}}) },
			[]string{"one\n    Task 1 is done\n"},
		},
		{
			func(s *Screen) { s.Update(DescribeUpdate(update.Update{Reason: "it broke", Incident: "i1"}), "") },
			[]string{"it broke", "clawtriage show i1"},
		},
	} {
		got := printed(c.show)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("no %q in:\n%s", want, got)
			}
		}
	}
}

func TestBugReportIsCleanedAndHasNoConfigDiff(t *testing.T) {
	inc := incident.Incident{Installation: "/home/ann", Attempts: []incident.Attempt{{ConfigDiff: "+ private"}}}
	got := printed(func(s *Screen) { s.Markdown(inc, strings.NewReplacer("/home/ann", "<home>").Replace) })
	if strings.Contains(got, "/home/ann") || strings.Contains(got, "private") || !strings.Contains(got, "<home>") {
		t.Error(got)
	}
}

func TestPatchCannotHideText(t *testing.T) {
	if got, want := visible("a\tb\r\x1b[2K\u202e\n"), "a\tb"+`\r\x1b[2K\u202e`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCloseReportsAResultThatWasNotWritten(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	s := New(closed, io.Discard, noEnv)
	s.Say("result")
	if err := s.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
