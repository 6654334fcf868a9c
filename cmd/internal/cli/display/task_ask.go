package display

import (
	"context"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// TaskAsks prints on stderr how to answer a task's question, and the question too unless it has been shown.
func (s *Screen) TaskAsks(t task.Task, shown bool) {
	if !shown {
		s.Note("Task %s asks: %s", t.ID, indented(t.Question.Text))
	}
	var f Fields
	addNextSteps(&f, t)
	s.write(s.err, s.table("  ", f))
}

// YesOrNo waits for y or n. Unlike Confirm, it takes neither Enter nor silence for an answer.
func (s *Screen) YesOrNo(ctx context.Context, question string) (yes, answered bool) {
	lines := typed()
	for len(lines) > 0 {
		<-lines // typed before the question
	}
	for {
		s.Note("%s [y/n]", question)
		select {
		case <-ctx.Done():
			return false, false
		case line, open := <-lines:
			switch answer := strings.ToLower(strings.TrimSpace(line)); {
			case !open:
				return false, false
			case answer == "y", answer == "yes":
				return true, true
			case answer == "n", answer == "no":
				return false, true
			}
		}
	}
}
