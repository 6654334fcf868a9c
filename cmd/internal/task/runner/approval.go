package runner

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// This file lets the operator allow, once, a command that the guard denies.

const maxDenied = 5 // that are remembered

func (w *worker) command(text string, turn int) task.Command {
	return task.Command{Text: w.in.Redact(text), Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(text))), Turn: turn}
}

// overrule is asked about each command that the guard denies. An approval is spent durably before its command runs.
func (w *worker) overrule(text string) (allowed bool) {
	err := w.change(func(t *task.Task) error {
		c := w.command(text, t.Turns)
		allowed = t.Approved == c.Hash
		if allowed {
			t.Approved = ""
		} else if len(c.Text) <= maxReason { // a question must show all of it
			t.Denied = append(t.Denied[max(0, len(t.Denied)-maxDenied+1):], c)
		}
		return nil
	})
	return allowed && err == nil
}

var codeSpan = lazyregexp.MustCompile("`([^`\n]+)`")

// askedCommand is the denied command that a request is about: one that it names, or else the turn's last. It may be nil.
func (w *worker) askedCommand(t task.Task, request string) *task.Command {
	for _, c := range slices.Backward(t.Denied) {
		if strings.Contains(request, c.Text) {
			return &c
		}
	}
	if last := len(t.Denied) - 1; last >= 0 && t.Denied[last].Turn == t.Turns {
		return &t.Denied[last]
	}
	// An agent may ask before it tries.
	policy := guard.Policy{Dir: w.spec.Dir, Scope: w.spec.Scope, Unsafe: w.spec.Unsafe, DeniedPatterns: w.Home.Config.DeniedBashPatterns}
	for _, m := range codeSpan.FindAllStringSubmatch(request, -1) {
		if strings.Contains(m[1], " ") && !policy.Decide(guard.Call{Kind: guard.Shell, Command: m[1]}, w.in.Redactor()).Allow {
			return new(w.command(m[1], t.Turns))
		}
	}
	return nil
}

// request is the question that an agent's escalation puts.
func (w *worker) request(t task.Task, said Sentinel, text string) task.Question {
	q := task.Question{Topic: task.AboutRequest, Severity: said.Severity, Text: text, Command: w.askedCommand(t, text)}
	if q.Command != nil {
		q.Text = "Approving allows this denied command once:\n" + q.Command.Text + "\nThe agent says: " + text
	}
	return q
}
