package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// TaskDiff prints a patch for each file or, with stat, one line.
func (s *Screen) TaskDiff(t task.Task, diffs []runner.FileDiff, stat bool) {
	if len(diffs) == 0 {
		s.Say("Task %s changed no file.", t.ID)
	}
	var rows [][]string
	var notes []string
	for _, d := range diffs {
		switch {
		case stat && d.Added+d.Removed == 0:
			rows = append(rows, []string{d.Path, string(d.Kind), d.Note})
		case stat:
			rows = append(rows, []string{d.Path, string(d.Kind), fmt.Sprintf("+%d -%d", d.Added, d.Removed)})
		case d.Patch == "":
			notes = append(notes, oneLine(fmt.Sprintf("%s was %s; %s.", d.Path, d.Kind, d.Note)))
		case IsTerminal(s.out):
			s.print(visible(d.Patch))
		default:
			s.print(d.Patch)
		}
	}
	for _, note := range notes {
		s.Say("%s", note)
	}
	s.Table(rows)
}

// visible spells out what a terminal would obey or hide, so that a patch cannot disguise itself.
func visible(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r != '\n' && r != '\t' && (!unicode.IsGraphic(r) || r == utf8.RuneError) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		b.WriteString(char)
		text = text[size:]
	}
	return b.String()
}

// TaskUndone names every file.
func (s *Screen) TaskUndone(t task.Task, done runner.Undone) {
	if len(done.PutBack)+len(done.Removed)+len(done.Edited)+len(done.NoCopy)+len(done.Git) == 0 {
		s.Say("Task %s has left nothing to undo.", t.ID)
		return
	}
	var f Fields
	f.Add("Put back", done.PutBack...)
	f.Add("Removed", done.Removed...)
	f.Add("Left alone, as edited since", done.Edited...)
	f.Add("Left alone, with no copy", done.NoCopy...)
	f.Add("Git", done.Git...)
	f.Add("Set aside in", done.KeptIn)
	s.Section(fmt.Sprintf("Undo of task %s, in %s", t.ID, t.Spec.Dir), f)
}
