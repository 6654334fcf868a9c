package display

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

// A TaskSummary is a task as JSON lists it.
type TaskSummary struct {
	ID         task.ID        `json:"id"`
	State      task.State     `json:"state"`
	Reason     string         `json:"reason"`
	Goal       string         `json:"goal"`
	Dir        string         `json:"dir"`
	Mode       task.Mode      `json:"mode"`
	Agent      agent.Name     `json:"agent"` // who answered, or else who will be asked
	Turns      int            `json:"turns"`
	ToolCalls  int            `json:"toolCalls"`
	CostUSD    *float64       `json:"costUsd"` // null if unknown
	ElapsedSec float64        `json:"elapsedSec"`
	Created    time.Time      `json:"created"`
	Due        time.Time      `json:"due,omitzero"`
	Question   *task.Question `json:"question,omitempty"`
	Next       task.ID        `json:"next,omitempty"`
	Files      task.Files     `json:"files,omitzero"`
	Verify     string         `json:"verify,omitempty"` // how it last ended
	Unapplied  []string       `json:"unapplied,omitempty"`
}

// SummarizeTask is a task for JSON.
func SummarizeTask(t task.Task) TaskSummary {
	s := TaskSummary{
		ID: t.ID, State: t.State, Reason: t.Reason, Goal: t.Spec.Goal, Dir: t.Spec.Dir, Mode: t.Spec.Mode, Agent: t.Agent(),
		Turns: t.Turns, ToolCalls: t.ToolCalls, CostUSD: t.CostUSD(), ElapsedSec: t.Elapsed.Round(time.Millisecond).Seconds(),
		Created: t.Created, Question: t.Question, Next: t.Next, Files: t.Files, Verify: t.Check.Last, Unapplied: t.Unapplied(),
	}
	if t.State == task.Waiting {
		s.Due = t.Due
	}
	return s
}

// A TaskList is what the commands that list, start or steer tasks print as JSON.
type TaskList struct {
	Tasks []TaskSummary `json:"tasks"`
}

// ListTasks lists tasks for JSON.
func ListTasks(tasks ...task.Task) TaskList {
	list := TaskList{[]TaskSummary{}}
	for _, t := range tasks {
		list.Tasks = append(list.Tasks, SummarizeTask(t))
	}
	return list
}

func spent(t task.Task) string {
	if t.Turns == 0 && len(t.Recent) == 0 {
		return "-"
	}
	return t.CostText()
}

func elapsed(t task.Task) string { return t.Elapsed.Round(time.Second).String() }

// Tasks prints one line for each task.
func (s *Screen) Tasks(tasks []task.Task) {
	rows := [][]string{{"ID", "WHEN", "STATE", "AGENT", "TURNS", "COST", "GOAL", "REASON"}}
	for _, t := range tasks {
		rows = append(rows, []string{
			string(t.ID), Time(t.Created), string(t.State), string(t.Agent()), fmt.Sprint(t.Turns), spent(t),
			redact.Clip(t.Spec.Goal, 40), redact.Clip(t.Reason, 80),
		})
	}
	s.Table(rows)
}

// TaskChanged prints where a task now stands, and what is left to the user.
func (s *Screen) TaskChanged(t task.Task) {
	var f Fields
	if t.Turns > 0 || len(t.Recent) > 0 {
		f.Add("Spent", fmt.Sprintf("turns %d, tool calls %d, time %s, cost %s, agent %s",
			t.Turns, t.ToolCalls, elapsed(t), spent(t), t.Agent()))
	}
	addNextSteps(&f, t)
	s.print(fmt.Sprintf("Task %s is %s: %s\n", t.ID, s.paint(string(t.State)), redact.Plain(t.Reason)) + s.table("  ", f))
}

// TaskAsks prints on stderr how to answer a task's question, and the question too unless it has been shown.
func (s *Screen) TaskAsks(t task.Task, shown bool) {
	if !shown {
		s.Note("Task %s asks: %s", t.ID, indented(t.Question.Text))
	}
	var f Fields
	addNextSteps(&f, t)
	s.write(s.err, s.table("  ", f))
}

func addNextSteps(f *Fields, t task.Task) {
	command := func(verb string) string { return "clawtriage auto " + verb + " " + string(t.ID) }
	if t.State.Ended() || t.State == task.Paused {
		for _, row := range t.Result("clawtriage auto") {
			f.Add(row.Label, row.Text)
		}
	}
	switch {
	case t.State == task.Capped:
		f.Add("Go on", command("resume")+", with a higher --turns, --duration or --budget")
	case t.Question != nil:
		f.Add("Approve", command("approve")+" [NOTE]")
		f.Add("Deny", command("deny")+" [NOTE]")
	case t.State == task.Paused:
		f.Add("Resume", command("resume"))
	case t.State == task.Waiting:
		f.Add("Next turn", Time(t.Due))
	}
}

// TaskLine prints a line of progress on stderr. who tells tasks apart, if there are several.
func (s *Screen) TaskLine(who string, line task.Line) {
	s.Note("%s %s", strings.TrimSpace(line.Time.Local().Format(time.TimeOnly)+" "+who), indented(line.Text))
}

// TaskLog prints lines of a task's log.
func (s *Screen) TaskLog(lines []task.Line) {
	for _, line := range lines {
		s.Say("%s %s", Time(line.Time), indented(line.Text))
	}
}

// indented keeps an agent's further lines from passing for lines of ours.
func indented(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") }

func lines(text string) []string { return strings.Split(text, "\n") }

// Task prints all that is known of a task. dir holds its files.
func (s *Screen) Task(t task.Task, dir string) {
	var f Fields
	spec := t.Spec
	f.Add("State", string(t.State))
	f.Add("Reason", lines(t.Reason)...)
	f.Add("Goal", lines(spec.Goal)...)
	f.Add("Folder", spec.Dir)
	f.Add("Scope", spec.Scope...)
	f.Add("Verify", spec.Verify)
	f.Add("Protect", spec.Protect...)
	f.Add("Continues", string(spec.Continues))
	if spec.Mode == task.Interval {
		f.Add("Mode", "every "+spec.Interval.String())
	} else {
		f.Add("Mode", string(spec.Mode))
	}
	f.Add("Agent", string(t.Agent()))
	if t.Agent() != spec.Agent {
		f.Add("Asked for", string(spec.Agent))
	}
	f.Add("Autonomy", string(spec.Autonomy))
	switch {
	case spec.DryRun:
		f.Add("Guard", "a dry run: no tool runs")
	case spec.Unsafe:
		f.Add("Guard", "off")
	}
	f.Add("Turns", fmt.Sprintf("%d of %d, with %d tool calls", t.Turns, spec.MaxTurns, t.ToolCalls))
	f.Add("Time", elapsed(t)+" of "+spec.MaxDuration.String())
	f.Add("Cost", spent(t))
	if spec.MaxCostUSD > 0 {
		f.Add("Budget", agent.FormatCost(&spec.MaxCostUSD))
	}
	if spec.OnDone != nil {
		f.Add("On done", spec.OnDone.Goal)
	}
	if spec.OnFail != nil {
		f.Add("On fail", spec.OnFail.Goal)
	}
	f.Add("Followed by", string(t.Next))
	f.Add("Files", dir)
	if t.Question != nil && !strings.Contains(t.Reason, t.Question.Text) {
		f.Add("Question", lines(t.Question.Text)...)
	}
	addNextSteps(&f, t)
	s.Section("Task "+string(t.ID), f)
	if t.Plan != nil {
		s.Section("Plan", planFields(*t.Plan))
	}
	if len(t.Recent) > 0 {
		rows := [][]string{{"TURN", "ENDED", "AGENT", "OUTCOME", "COST", "EVIDENCE"}}
		for _, turn := range t.Recent {
			rows = append(rows, []string{
				strings.TrimSpace(fmt.Sprint(turn.Number, " ", turn.Worker)), Time(turn.Ended), string(turn.Agent),
				strings.TrimSpace(fmt.Sprint(turn.Outcome, " ", turn.Class)), agent.FormatCost(turn.Usage.CostUSD),
				redact.Clip(strings.Join(turn.Evidence, "; "), 120),
			})
		}
		s.Section("Turns", rows)
	}
	var timeline [][]string
	for _, e := range t.History {
		timeline = append(timeline, []string{Time(e.Time), string(e.State), redact.Clip(e.Text, 160)})
	}
	s.Section("Timeline", timeline)
}

func planFields(p task.Plan) (f Fields) {
	f.Add("Summary", lines(cmp.Or(p.Summary, "none"))...)
	if p.Confidence != nil {
		f.Add("Confidence", fmt.Sprint(*p.Confidence))
	}
	for _, w := range p.Workers {
		f.Add("Worker "+w.Name, lines(w.Goal)...)
	}
	return f
}
