package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/queue"
)

// placedPath holds a copy of what a restore left at a file that users edit, so that an undo can tell their later edits.
func (r Restore) placedPath(m Move) string {
	if len(r.Folders) == 0 || !slices.Contains([]Kind{ConfigFile, EnvFile, Definition}, m.Kind) {
		return ""
	}
	return filepath.Join(r.Folders[0], "placed", filepath.Base(m.Aside))
}

func (r Restore) copyPlaced() {
	for _, m := range r.Moves {
		if path := r.placedPath(m); path != "" && m.Kept && len(r.Undoes) == 0 {
			if text, err := os.ReadFile(m.Target); err == nil {
				_ = queue.WriteFile(path, text) // without it, an undo sets later edits aside
			}
		}
	}
}

// keepLaterEdits has an undo take back only the restores' own lines of a file that was saved since.
// Where both changed the same lines, the user's text outweighs a guess. Any other undo sets it aside.
func (r *Restore) keepLaterEdits(restores []Restore) {
	placed, original := map[string]string{}, map[string]string{}
	for _, done := range slices.Backward(restores) {
		for _, m := range done.Moves {
			placed[m.Target] = done.placedPath(m)
			if original[m.Target] == "" {
				original[m.Target] = m.Aside
			}
		}
	}
	isOnlyGuess := restores[len(restores)-1].Guess != "" && !r.Has(Code)
	for _, m := range slices.Clone(r.Moves) {
		base, err := os.ReadFile(placed[m.Target])
		if err != nil {
			continue
		}
		delete(placed, m.Target)
		live, liveErr := os.ReadFile(m.Target)
		before, beforeErr := os.ReadFile(original[m.Target])
		if liveErr != nil || beforeErr != nil || bytes.Equal(live, base) {
			continue
		}
		edits, agree := udiff.Merge(udiff.Lines(string(base), string(before)), udiff.Lines(string(base), string(live)))
		merged, err := udiff.ApplyBytes(base, edits)
		agree = agree && err == nil
		if agree || isOnlyGuess {
			r.Moves = slices.DeleteFunc(r.Moves, func(other Move) bool { return other.Target == m.Target })
		}
		if agree {
			r.Moves = append(r.Moves, Move{Kind: m.Kind, Target: m.Target, Whole: true, Text: merged, Over: hashOf(live)})
		} else if isOnlyGuess {
			r.Did = "left " + filepath.Base(m.Target) + " as it was saved during a guess; the text from before is " + original[m.Target]
		}
	}
}
