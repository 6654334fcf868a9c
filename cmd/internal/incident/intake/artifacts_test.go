package intake

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestCopiesMergeIntoTheFullest(t *testing.T) {
	t.Parallel()
	for _, run := range []string{"run-1", ""} {
		w := newWorld(t)
		w.artifact("a", record(run, "", noSpace), 59*time.Minute)
		w.run(1)
		full := record(run, "fuller é", noSpace)
		crlf := strings.ReplaceAll(full, "\n", "\r\n") + "\r\n"
		for i, saved := range []string{full, "\uFEFF" + crlf, utf16(unicode.LittleEndian, crlf), utf16(unicode.BigEndian, full)} {
			w.artifact(fmt.Sprint(i), saved, time.Minute)
		}
		w.artifact("z", record(run, "", noSpace), 0)
		inc := w.quiet(1)[0]
		prompt, _ := os.ReadFile(inc.PromptPath)
		if inc.Copies() != 6 || inc.Diagnosis.Cause != cause.DiskFull || !strings.Contains(string(prompt), "Error: fuller é") {
			t.Errorf("run %q: %+v\n%s", run, inc, prompt)
		}
	}
}

func TestBacklogHandsOffOnlyTheNewest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Equal content, but over an hour apart.
	w.artifact("b", record("", "", noSpace), 200*time.Minute)
	w.artifact("c", record("", "", noSpace), 130*time.Minute)
	w.artifact("d", record("old", "", noSpace), 2*time.Hour)
	w.artifact("a", record("new", "", noSpace), time.Hour)
	w.artifact("e", record("old", "a late copy", noSpace), 0)
	for _, inc := range w.run(4) {
		newest := inc.Failure.Result.RunID == "new"
		if (inc.State == incident.Superseded) == newest || (inc.PromptPath != "") != newest {
			t.Errorf("%+v", inc)
		}
	}
	if n := len(w.toldOf(event.Diagnosed)); n != 1 {
		t.Errorf("%d diagnoses were told", n)
	}
	w.quiet(4)
}

func TestBacklogBeyondRetentionIsNeverFiledAndNeverReturns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Home.Config.Retention.Count = 1
	for i, run := range []string{"newest", "kept", "old", "older"} {
		w.artifact(run, record(run, "", noSpace), time.Duration(i+1)*time.Hour)
	}
	if got := w.run(2); got[0].Failure.Result.RunID != "newest" || got[1].Failure.Result.RunID != "kept" {
		t.Errorf("%+v", got)
	}
	w.artifact("copy", record("old", "a late copy", noSpace), 0)
	w.quiet(2)
}

func TestClockSetBackSupersedesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, err := w.withPass(t.Context(), w.in, func(p *pass) { p.journal.Newest = Newest{ID: "x", Time: ago(-time.Hour)} })
	w.must(err)
	w.artifact("a", record("r", "", noSpace), 0)
	if inc := w.run(1)[0]; inc.State != incident.Queued {
		t.Errorf("%+v", inc)
	}
}

func TestBadFilesAreRejectedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	faults := map[string]string{"folder": "not a regular file"}
	w.must(os.MkdirAll(filepath.Join(w.in.SupportDir(), artifactName("folder")), 0o700))
	for id, c := range map[string][2]string{
		"invalid": {"{nope}", "invalid JSON"},
		"fine":    {`{"result":{"status":"ok","mode":"npm","steps":[]}}`, "not a failure"},
		"large":   {record("big", strings.Repeat("x", 64<<10), ""), "larger than 64 KiB"},
		"stale":   {`{"error":"cu`, "cut short"},
	} {
		w.artifact(id, c[0], time.Minute)
		faults[id] = c[1]
	}
	w.artifact("good", record("r", "", noSpace), time.Hour)
	all := w.run(6)
	for id, fault := range faults {
		if !slices.ContainsFunc(all, func(inc incident.Incident) bool {
			return inc.State == incident.Rejected && strings.HasPrefix(inc.Reason, artifactName(id)) && strings.Contains(inc.Reason, fault)
		}) {
			t.Errorf("%s was not rejected as %q", id, fault)
		}
	}
	if all[5].State != incident.Queued {
		t.Errorf("the good file: %+v", all[5])
	}
	w.must(os.Chtimes(w.in.SupportDir(), ago(time.Hour), ago(time.Hour)))
	w.quiet(6)
	w.artifact("invalid", record("mended in place", "", noSpace), 0)
	if got := w.run(6)[0]; got.Failure.Result.RunID != "mended in place" {
		t.Errorf("the failure did not replace the rejection: %+v", got)
	}
}

func TestFileBeingWrittenIsRetried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	whole := utf16(unicode.LittleEndian, record("r", "", noSpace))
	for _, n := range []int{0, 1, 2, 3, 5, 40, len(whole) - 1} {
		w.artifact("a", whole[:n], 0)
		w.must(os.Chtimes(w.in.SupportDir(), ago(time.Hour), time.Unix(1e9, 0)))
		w.quiet(0)
	}
	w.artifact("a", whole, 0)
	if inc := w.run(1)[0]; inc.State != incident.Queued {
		t.Errorf("%+v", inc)
	}
}

func TestDamagedIncidentBlocksNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.artifact("a", record("one", "", noSpace), time.Hour)
	w.write(filepath.Join(incident.Open(w.Home).OpenDir(), string(w.run(1)[0].ID)+".json"), "damaged", 0)
	w.artifact("b", record("one", "again", noSpace), time.Minute)
	w.artifact("c", record("two", "", noSpace), 0)
	w.told = nil
	if view, err := w.Intake.Run(t.Context(), w.in); view == nil || err == nil || len(w.toldOf(event.Diagnosed)) != 1 {
		t.Errorf("view %v, error %v, told %+v", view, err, w.told)
	}
}

func TestOnlyWhatAnAttemptCausedJoinsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.artifact("a", record("one", "", noSpace), time.Hour)
	lease, err := w.Home.Claims.Acquire(t.Context(), claims.Request{Installation: w.in.StateDir, Subject: string(w.run(1)[0].ID)})
	w.must(err)
	w.must(lease.CountAttempt(t.Context()))
	finalize := []openclawtest.Step{{Name: "finalize:doctor", Stderr: "other"}}
	openclawtest.WriteRun(t, w.in.StateDir, openclawtest.Run{ID: "two", Steps: finalize, Time: ago(-time.Millisecond)})
	w.artifact("b", record("two", "", "other"), -time.Second)
	w.quiet(1)
	// With no agent launched, nothing of ours can have run the update again.
	w.artifact("again", record("three", "", noSpace), -time.Second)
	w.run(2)
	w.must(lease.Release(t.Context(), "done"))
	w.artifact("c", record("two", "a late copy", "other"), -time.Second)
	if inc := w.quiet(2)[1]; len(inc.Sources) != 4 || inc.Copies() != 1 || inc.Failure.Result.RunID != "one" {
		t.Errorf("%+v", inc)
	}
}

func TestALoopThatAnAttemptTripsJoinsIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.artifact("a", record("one", "", noSpace), time.Minute)
	inc := w.run(1)[0]
	openclawtest.WriteBoot(t, w.in.StateDir, openclawtest.Boot{Outcome: "startup_failed", Time: time.Now().Add(-time.Minute)})
	lease, err := w.Home.Acquire(t.Context(), claims.Request{Installation: w.in.Name(), Subject: string(inc.ID)})
	w.must(err)
	w.must(lease.CountAttempt(t.Context()))
	openclawtest.WriteBoot(t, w.in.StateDir, openclawtest.Boot{Tripped: true, Time: time.Now().Add(time.Millisecond)})
	if joined := w.quiet(1)[0]; len(joined.Sources) != 2 {
		t.Errorf("%+v", joined.Sources)
	}
	w.must(lease.Release(t.Context(), "done"))
}

func TestNoSecretIsStoredOrTold(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret, route := "plain"+strings.Repeat("word", 4), "a-private-chat"
	w.write(w.in.ConfigPath, `{gateway:{auth:{token:"`+secret+`"}}}`, 0)
	w.artifact("a", record("a", secret, noSpace+" "+secret), 0)
	w.artifact(secret, `{"result":{"status":"`+secret+`"}}`, 0)
	steps := []openclawtest.Step{{Name: secret, Stderr: secret}}
	openclawtest.WriteRun(t, w.in.StateDir, openclawtest.Run{Reason: secret, Target: secret, Steps: steps})
	openclawtest.WriteNotice(t, w.in.StateDir, openclawtest.Notice{RunID: "n", Reason: secret, Steps: steps, Route: route})
	openclawtest.WriteBoot(t, w.in.StateDir, openclawtest.Boot{Outcome: "startup_failed", Reason: secret, Tripped: true})
	w.run(5)
	texts := map[string]string{"news": fmt.Sprintf("%+v", w.told)}
	w.must(filepath.WalkDir(w.Home.Dir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	for where, text := range texts {
		// The journal knows files by their real names.
		if text = strings.ReplaceAll(text, `"`+artifactName(secret)+`"`, ""); strings.Contains(text, secret) || strings.Contains(text, route) {
			t.Errorf("%s leaks: %s", where, text)
		}
	}
}
