package runner

import (
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// quote sets a program's text apart, so that none of its lines can pass for ours or for a sentinel.
func quote(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }

// preamble tells an agent what it cannot know: that the last turn was cut, or was taken in another conversation.
func preamble(before, now task.Thread) string {
	switch {
	case before.Open:
		return agent.PostMortemPrompt("the turn was interrupted, by a crash, a restart, a provider's failure or the operator") + "\n"
	case now.Conversation == "" && before.Reply != "":
		return "Earlier turns were taken in another conversation, so look at the files before you change them. Its last reply was:\n" +
			quote(before.Reply) + "\n\n"
	}
	return ""
}

func (w *worker) goalSection(dir string) string {
	text := "# Goal\n\n" + w.spec.Goal + "\n\n# Where\n\nWork in " + dir + ". No one is watching, so do not wait for answers.\n"
	for _, scope := range w.spec.Scope {
		text += "You may also write in " + scope + ".\n"
	}
	if w.spec.DryRun {
		text += "This is a dry run: every tool call is refused. Say what you would do.\n"
	}
	return text
}

func (w *worker) turnPrompt(t task.Task, number int) string {
	var b strings.Builder
	b.WriteString(w.goalSection(w.spec.Dir))
	fmt.Fprintf(&b, "This is turn %d of at most %d.\n", number, w.spec.MaxTurns)
	if w.spec.Verify != "" {
		b.WriteString("The goal counts as met only when this command passes:\n" + quote(w.spec.Verify) + "\n")
		b.WriteString("Add tests freely. A change to those that exist, or to how they are run, needs the operator's approval.\n")
	}
	if t.Plan != nil && t.Plan.Summary != "" && number == 1 {
		b.WriteString("\n# Plan\n\nPlanning is over; carry this out:\n" + quote(t.Plan.Summary) + "\n")
	}
	if t.Feedback != "" {
		b.WriteString("\n# Since your last turn\n\n" + strings.TrimSpace(t.Feedback) + "\n")
	}
	for _, note := range t.Notes {
		b.WriteString("\n# A note from the operator\n\n" + note + "\n")
	}
	b.WriteString("\n# How to end this turn\n\n" +
		"Put at most one of these in your final reply, with your own words in place of the capitals. With none, you get another turn.\n\n" +
		"When the whole goal is met:\n" + Complete.Example() + "\n" +
		"When only a person can unblock you, or allow a command that was denied (severity info, warn or block):\n" + Escalate.Example() + "\n")
	switch w.spec.Mode {
	case task.Hybrid:
		b.WriteString("When there is nothing to do until later:\n" + Reschedule.Example() + "\n")
	case task.Paced:
		b.WriteString("Otherwise do one step, and choose when the next should be:\n" + Reschedule.Example() + "\n")
	case task.Interval:
		fmt.Fprintf(&b, "The next turn comes %s after this one.\n", w.spec.Interval)
	case task.GoalOnly:
	}
	return b.String()
}

func (w *worker) planPrompt(most int, insist bool, roles []string) string {
	split := "Leave workers empty."
	if most > 1 {
		split = fmt.Sprintf("If the work falls into independent parts, list up to %d workers; otherwise leave workers empty.", most)
		if insist {
			split = fmt.Sprintf("Split the work among 2 to %d workers if that is possible at all.", most)
		}
		split += " Each gets one turn, in a copy of its own, and a further turn joins their work."
	}
	if most > 1 && len(roles) > 0 {
		split += " The roles are: " + strings.Join(roles, ", ") + "."
	}
	return w.goalSection(w.spec.Dir) + "\n# This turn\n\nOnly plan: look around, and change nothing. " + split +
		" End your reply with one JSON object of this shape, where confidence runs from 0 to 1:\n\n" +
		`{"plan": "THE STEPS", "confidence": NUMBER, "workers": [{"role": "ROLE", "goal": "ITS PART"}]}` + "\n"
}

func (w *worker) workerPrompt(plan task.Plan, part task.Worker, dir string) string {
	var notes string
	if plan.Base != "" {
		notes = "This is a copy of the folder. Files that git ignores are missing from it.\n"
	}
	if feedback := strings.TrimSpace(w.now().Feedback); feedback != "" {
		notes += feedback + "\n"
	}
	return w.goalSection(dir) + notes + "\n# Your part\n\nThe plan is:\n" + quote(plan.Summary) +
		"\n\nOther workers do the rest. Do only this, in this one turn:\n" +
		quote(part.Goal) + "\n\nDo not commit. End with a short report of what you changed and what is left.\n"
}
