package display

import (
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// TaskDiff prints a patch for each file or, with stat, one line.
func (s *Screen) TaskDiff(t task.Task, diffs []runner.FileDiff, stat bool) {
	if len(diffs) == 0 {
		s.Say("Task %s changed no file.", t.ID)
	}
	var rows [][]string
	for _, d := range diffs {
		switch {
		case stat:
			rows = append(rows, []string{d.Path, string(d.Kind), fmt.Sprintf("+%d -%d", d.Added, d.Removed)})
		case d.Patch == "":
			s.Say("%s was %s. It is binary, large or empty, or only its mode or a secret differs.", d.Path, d.Kind)
		default:
			s.Say("%s", strings.TrimSuffix(d.Patch, "\n"))
		}
	}
	s.Table(rows)
}

// TaskUndone names every file.
func (s *Screen) TaskUndone(t task.Task, done runner.Undone) {
	if len(done.PutBack)+len(done.Removed)+len(done.Edited) == 0 {
		s.Say("Task %s has left nothing to undo.", t.ID)
		return
	}
	var f Fields
	f.Add("Put back", done.PutBack...)
	f.Add("Removed", done.Removed...)
	f.Add("Left alone, as edited since", done.Edited...)
	if done.KeptIn != "" {
		f.Add("Note", "A file that git ignores is gone. If the task renamed it, its copy is in "+done.KeptIn)
	}
	s.Section(fmt.Sprintf("Undo of task %s, in %s", t.ID, t.Spec.Dir), f)
}
