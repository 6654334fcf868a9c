package repair

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// judgeConfig finds the config's fault and its mend. d may be nil.
func (h *repairRun) judgeConfig(ctx context.Context, d *snapshot.Difference) remedy.Config {
	in, program := h.View.In, h.View.Program
	c := remedy.Config{Parses: in.Config().Err == nil, Written: h.View.ConfigChanged()}
	hasSnapshot := d != nil && d.Snapshot.ID != ""
	if hasSnapshot {
		c.Outdated = d.OtherBuild
	} else {
		c.Outdated = c.Written.Before(program.Installed()) || h.inc.Failure.Kind == openclaw.UpdateFailure
	}
	m := mend.Mender{In: in, Outdated: c.Outdated, Earlier: h.earlierCopy}
	m.Validate = func(config *openclaw.Config) ([]openclaw.Finding, error) {
		return h.CLI.Validate(ctx, config, h.config.Checks.Timeout.Duration())
	}
	// The snapshot's own config is valid on its own build, unless a plugin that it names has gone.
	isKnownValid := hasSnapshot && !d.OtherBuild && len(d.Config())+len(d.Plugins()) == 0 && !h.inc.Report.Fails(check.Doctor)
	stamp := fmt.Sprint(snapshot.Stamp(in, program), h.ranDoctor())
	if !isKnownValid && h.judged.stamp != stamp {
		verdict, err := m.Judge() // if the CLI does not load, the parser's word stands
		if h.judged.Verdict, h.judged.stamp = verdict, stamp; err != nil {
			h.judged.stamp = ""
		}
		// Doctor has had its turn, or may have none, so the one key that is named may go.
		if c.Outdated && err == nil && verdict.Fault != "" && verdict.Guarded == "" && len(verdict.Mend.Drafts) == 0 && h.ranDoctor() {
			m.Outdated = false
			h.judged.Verdict, _ = m.Judge()
		}
	}
	if !isKnownValid {
		c.Verdict = h.judged.Verdict
		c.Fault = in.Redact(c.Fault)
	}
	if c.Fault == "" {
		m.Earlier = h.lastOtherCopy
		c.Guesses = m.Guesses()
	}
	for _, change := range d.NewerConfig() {
		path := change.Item.Path
		if live, err := os.ReadFile(path); err == nil {
			if older := h.Snapshots().ConfigText(d.Snapshot, path); older != nil {
				c.Carried.Drafts = append(c.Carried.Drafts, mend.Draft{Path: path, Over: live, Text: mend.Carry(older, live)})
			}
		}
	}
	// With no copy of ours, the version before gets OpenClaw's own last config that it wrote.
	previous := h.found.Installs.Previous
	if live, err := os.ReadFile(in.ConfigPath); err == nil && !hasSnapshot && c.Carried.Drafts == nil && openclaw.IsBefore(previous, in.Config().WrittenBy()) {
		for _, older := range h.copiesOf(in.ConfigPath, time.Time{}) {
			if !openclaw.IsBefore(previous, in.WithDrafts(map[string][]byte{in.ConfigPath: older}).Config().WrittenBy()) {
				c.Carried.Drafts = []mend.Draft{{Path: in.ConfigPath, Over: live, Text: mend.Carry(older, live)}}
				break
			}
		}
	}
	return c
}

func (h *repairRun) ranDoctor() bool {
	return !h.config.Repair.Remedies || slices.ContainsFunc(h.Steps, func(step snapshot.Restore) bool { return step.Plan == remedy.Doctor("").What })
}

// copiesOf lists the earlier texts of one of the config's files, ours and OpenClaw's own, the latest first.
// It leaves out those that were not made after since.
func (h *repairRun) copiesOf(path string, since time.Time) (texts [][]byte) {
	store := h.Snapshots()
	all, _ := store.List() // one that cannot be read has no copy
	for _, snap := range all {
		if snap.Taken.After(since) {
			texts = append(texts, store.ConfigText(snap, path))
		}
	}
	for i, backup := range h.View.In.ConfigBackups() {
		text, err := os.ReadFile(backup)
		switch made := osutil.ModTime(backup); {
		case err != nil, path != h.View.In.ConfigPath, !made.After(since):
		case i == 0 && len(all) > 0 && made.After(all[0].Taken):
			texts = slices.Insert(texts, 0, text)
		default:
			texts = append(texts, text)
		}
	}
	return slices.DeleteFunc(texts, func(text []byte) bool {
		_, err := json5.Parse(text)
		return err != nil
	})
}

// earlierCopy is the one to mend from. Text that is lost comes only from a copy made after OpenClaw's
// last write of the config, which may have been a new token or a tightening. Its .bak dates that write.
func (h *repairRun) earlierCopy(path string) []byte {
	var since time.Time
	if live, _ := os.ReadFile(path); mend.IsCut(live) { // one that is gone is lost as a whole
		since = osutil.ModTime(path + ".bak")
	}
	return append(h.copiesOf(path, since), nil)[0]
}

// lastOtherCopy passes over a copy that was made of the present text, which no Gateway may have started on.
func (h *repairRun) lastOtherCopy(path string) []byte {
	live, _ := os.ReadFile(path) // one that is gone differs from any
	return append(slices.DeleteFunc(h.copiesOf(path, time.Time{}), func(text []byte) bool { return bytes.Equal(text, live) }), nil)[0]
}
