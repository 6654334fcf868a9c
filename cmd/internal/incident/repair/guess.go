package repair

import (
	"context"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A guess is a fix that is undone if the Gateway still fails. One may be made on top of another.
type guess struct {
	fix      fix
	restores []snapshot.Restore // newest first; none for a plugin that was disabled
}

// setGuesses records the guesses that stand, oldest first, and shows decide the latest.
func (h *repairRun) setGuesses(all []guess) {
	if h.guesses, h.progress.guessed = all, (fix{}); len(all) > 0 {
		h.progress.guessed = all[len(all)-1].fix
	}
}

// buildOnGuess has a restore that followed a guessed one go with it.
func (h *repairRun) buildOnGuess(r snapshot.Restore) {
	for i, g := range slices.Backward(h.guesses) {
		if len(g.restores) > 0 {
			h.guesses[i].restores = slices.Insert(g.restores, 0, r)
			return
		}
	}
}

// undoGuess takes back the latest guess.
func (h *repairRun) undoGuess(ctx context.Context, f facts) error {
	last := h.guesses[len(h.guesses)-1]
	h.setGuesses(h.guesses[:len(h.guesses)-1])
	if last.fix.kind == disablePlugin {
		return h.switchPlugin(ctx, "enable", last.fix.plugin, f)
	}
	undo, err := h.Snapshots().PlanUndoOf(last.restores...)
	if err != nil {
		return err
	}
	undo.Start = f.mayStart()
	return h.runRestore(ctx, undo, f)
}
