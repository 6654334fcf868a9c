package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

// These keep a task's messages within Telegram's limit.
const (
	maxLines    = 15
	maxLine     = 200
	maxQuestion = 3000
)

func startText(t task.Task) string {
	return fmt.Sprintf("has started.\nGoal: %s\nAgent: %s, in %s", brief(t.Spec.Goal), t.Agent(), t.Spec.Dir)
}

func spent(t task.Task) string {
	return fmt.Sprintf("turns %d, tool calls %d, time %s, cost %s",
		t.Turns, t.ToolCalls, t.Elapsed.Round(time.Second), t.CostText())
}

func progressText(t task.Task, log []task.Line) string {
	lines := []string{fmt.Sprintf("Task %s is %s: %s", t.ID, t.State, brief(t.Reason)), "So far: " + spent(t)}
	log = slices.DeleteFunc(log, func(l task.Line) bool { return l.Level == task.Lifecycle || l.Level > t.Spec.Verbose })
	for _, l := range log[max(len(log)-maxLines, 0):] {
		lines = append(lines, "· "+redact.Clip(brief(l.Text), maxLine))
	}
	return strings.Join(lines, "\n")
}

func questionText(t task.Task) string {
	what := "needs your answer"
	if t.Question.Topic == task.AboutPlan {
		what = "has a plan for you to approve"
	}
	return fmt.Sprintf("%s.\n%s\n%s", what, redact.Clip(t.Question.Text, maxQuestion), details(t))
}

func outcomeText(t task.Task) string {
	text := fmt.Sprintf("is %s.\nOutcome: %s\nGoal: %s\nSpent: %s\n",
		t.State, redact.Clip(t.Reason, maxQuestion), brief(t.Spec.Goal), spent(t))
	for _, row := range t.Result(autoCommand(t)) {
		text += row.Label + ": " + brief(row.Text) + "\n"
	}
	return text + details(t)
}

func details(t task.Task) string { return "Details: " + autoCommand(t) + " status " + string(t.ID) }

// autoCommand works where the task was started.
func autoCommand(t task.Task) string {
	if t.Spec.Chat != (task.Chat{}) {
		return "/automode"
	}
	return "clawtriage auto"
}
