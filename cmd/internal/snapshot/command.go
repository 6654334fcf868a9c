package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

const maxFault = 300

// ErrEmptied means that a command's change has been taken back.
var ErrEmptied = errors.New("dropped much of the config, which is back as it was")

func (r *Restore) isCommand() bool {
	return (r.Command != "" || len(r.Moves) == 0) && len(r.Undoes) == 0
}

// PlanCommand works out the step that runs a command, or only restarts the Gateway if that is "". It writes nothing.
func (s *Store) PlanCommand(command string, program openclaw.Program) *Restore {
	r := newRestore()
	r.Command, r.Before = command, buildOf(program)
	r.After = r.Before
	if command == "" {
		return r
	}
	for kind, paths := range map[Kind][]string{ConfigFile: s.in.ConfigFiles(), EnvFile: s.in.EnvFiles()} {
		for _, path := range paths {
			if item := newItem(kind, path); osutil.Present(item.Real) {
				r.Moves = append(r.Moves, Move{Kind: kind, Target: item.Real, Whole: true, Kept: true})
			}
		}
	}
	return r
}

// Run is Restore for a plan of PlanCommand. It copies the config first, and takes back a command that empties it.
// After a command that fails, the Gateway stays stopped.
func (s *Store) Run(ctx context.Context, r *Restore, gateway Gateway, run func(context.Context) error) error {
	if s.Unfinished() {
		return errUnfinished
	}
	r.Runs++
	if err := errors.Join(s.copyConfig(r), ctx.Err()); err != nil {
		return errors.Join(err, s.abandon(r))
	}
	err := s.advance(r, onStaged)
	if err == nil {
		err = s.stop(context.WithoutCancel(ctx), r, gateway)
	}
	if err == nil {
		err = s.advance(r, onStopped)
	}
	if err != nil {
		return errors.Join(err, s.giveUp(ctx, r, gateway))
	}
	if r.Command != "" {
		err = run(ctx)
	}
	if errors.Is(err, keeper.ErrUnproven) || (err != nil && ctx.Err() != nil) {
		return err // the next run ends it
	}
	if err != nil {
		r.Fault = s.in.Excerpt(openclaw.Output{Stderr: []byte(err.Error())}.Complaint(), maxFault)
	}
	return errors.Join(err, s.endCommand(ctx, r, gateway))
}

func (s *Store) copyConfig(r *Restore) error {
	if len(r.Moves) == 0 {
		return nil
	}
	r.Settings = s.knownSettings()
	if err := s.place(r); err != nil {
		return err
	}
	for _, m := range r.Moves {
		if m.Made {
			continue
		}
		text, err := os.ReadFile(m.Target)
		if err == nil {
			err = queue.WriteFile(m.Aside, text)
		}
		if err != nil {
			return fmt.Errorf("the config could not be copied first: %w", err)
		}
	}
	return nil
}

// knownSettings are the config's or, if it cannot be read, those of the newest copy that can.
func (s *Store) knownSettings() []string {
	settings := s.in.Config().Settings()
	if snap, err := s.Find(""); len(settings) == 0 && err == nil {
		_ = s.WithConfig(snap, func(path string) { settings = s.in.WithConfig(path).Config().Settings() }) // a backup may do
	}
	for _, backup := range s.in.ConfigBackups() {
		if len(settings) == 0 {
			settings = s.in.WithConfig(backup).Config().Settings()
		}
	}
	return settings
}

// endCommand keeps the copies of what the command changed, and starts the Gateway.
func (s *Store) endCommand(ctx context.Context, r *Restore, gateway Gateway) error {
	after, before := s.in.Reload().Config(), r.Settings
	r.Settings, r.What = nil, nil
	r.Moves = slices.DeleteFunc(r.Moves, Move.dropCopyIfSame)
	for _, m := range r.Moves {
		r.What = append(r.What, filepath.Base(m.Target))
	}
	if r.Step == Swapping && len(r.Moves) > 0 && after.Err == nil && isEmptied(before, after.Settings()) {
		r.Fault = "it " + ErrEmptied.Error()
		return errors.Join(fmt.Errorf("%s %w", r.Command, ErrEmptied), s.giveUp(ctx, r, gateway))
	}
	if r.Step == Swapping {
		r.copyPlaced()
	}
	if r.Step == Swapping && s.advance(r, onSwapped) != nil {
		_ = r.apply(onSwapped) // the table allows it, and a later run would come to the same
	}
	if r.Fault != "" && r.Start {
		r.Outcome = Held
		return s.finish(r, nil)
	}
	err := s.start(ctx, r, gateway)
	if err != nil && r.Command == "" {
		r.Fault = s.in.Excerpt(err.Error(), maxFault)
	}
	return s.finish(r, err)
}

// dropCopyIfSame reports that there is nothing to undo.
func (m Move) dropCopyIfSame() bool {
	if m.Made {
		return !osutil.Present(m.Target)
	}
	before, err := os.ReadFile(m.Aside)
	after, _ := os.ReadFile(m.Target) // one that is gone has changed
	return err != nil || (bytes.Equal(before, after) && os.Remove(m.Aside) == nil)
}

// isEmptied reports that a config has lost most of its settings, or the Gateway's secret.
// A setting that has moved, as in a migration, is not lost.
func isEmptied(before, after []string) bool {
	leaf := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	moved := map[string]bool{}
	for _, key := range after {
		moved[leaf(key)] = moved[leaf(key)] || (!slices.Contains(before, key) && leaf(key) != "enabled")
	}
	lost := slices.DeleteFunc(slices.Clone(before), func(key string) bool {
		return slices.Contains(after, key) || moved[leaf(key)]
	})
	lostSecret := slices.Contains(lost, "gateway.auth.token") || slices.Contains(lost, "gateway.auth.password")
	return lostSecret || 2*len(lost) > len(before)
}
