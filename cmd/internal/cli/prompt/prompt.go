// Package prompt asks the person at the terminal a question, and reads the answer.
package prompt

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
)

// typed delivers the lines typed from its first call on, in lower case, and closes at the end of input.
var typed = sync.OnceValue(func() <-chan string {
	lines := make(chan string, 16)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- strings.ToLower(strings.TrimSpace(scanner.Text()))
		}
	}()
	return lines
})

// answers delivers the lines typed from now on. What was typed before a question does not answer it.
func answers() <-chan string {
	lines := typed()
	for len(lines) > 0 {
		<-lines
	}
	return lines
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }
func isNo(answer string) bool  { return answer == "n" || answer == "no" }

// Attended reports whether a person can be asked. A background job that read its terminal would be suspended.
func Attended(s *display.Screen) bool {
	return display.IsTerminal(os.Stdin) && s.NotesOnTerminal() && inForeground()
}

// Confirm asks whether to go on. Enter or y says yes, and so does silence for the length of wait.
func Confirm(ctx context.Context, s *display.Screen, question string, wait time.Duration) bool {
	lines := answers()
	deadline, silent := time.After(wait), true
	for {
		s.Note("%s [Y/n]", question)
		select {
		case <-ctx.Done():
			return false
		case <-deadline:
			if silent {
				s.Note("No answer in %s, so going on.", wait)
			}
			return silent
		case answer, open := <-lines:
			switch {
			case !open, isNo(answer):
				return false
			case answer == "", isYes(answer):
				return true
			}
			question, deadline, silent = "Please answer y or n.", time.After(wait), false // an unclear answer is no consent
		}
	}
}

// Consent asks for consent, and waits for it. Only y says yes.
func Consent(ctx context.Context, s *display.Screen, question string) bool {
	lines := answers()
	s.Note("%s [y/N]", question)
	select {
	case <-ctx.Done():
		return false
	case answer := <-lines:
		return isYes(answer)
	}
}

// YesOrNo waits for y or n. Unlike Confirm, it takes neither Enter nor silence for an answer.
func YesOrNo(ctx context.Context, s *display.Screen, question string) (yes, answered bool) {
	lines := answers()
	for {
		s.Note("%s [y/n]", question)
		select {
		case <-ctx.Done():
			return false, false
		case answer, open := <-lines:
			if !open || isYes(answer) || isNo(answer) {
				return isYes(answer), open
			}
		}
	}
}
