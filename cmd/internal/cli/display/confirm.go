package display

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"
	"time"
)

// typed delivers the lines typed from its first call on, and closes at the end of input.
var typed = sync.OnceValue(func() <-chan string {
	lines := make(chan string, 16)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
})

// Attended reports whether a person can be asked. A background job that read its terminal would be suspended.
func (s *Screen) Attended() bool { return IsTerminal(os.Stdin) && IsTerminal(s.err) && inForeground() }

// Confirm asks whether to go on. Enter or y says yes, and so does silence for the length of wait.
func (s *Screen) Confirm(ctx context.Context, question string, wait time.Duration) bool {
	lines := typed()
	for len(lines) > 0 {
		<-lines // typed before the question
	}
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
		case line, open := <-lines:
			switch answer := strings.ToLower(strings.TrimSpace(line)); {
			case !open, answer == "n", answer == "no":
				return false
			case answer == "", answer == "y", answer == "yes":
				return true
			}
			question, deadline, silent = "Please answer y or n.", time.After(wait), false // an unclear answer is no consent
		}
	}
}

// Ask asks for consent, and waits for it. Only y says yes.
func (s *Screen) Ask(ctx context.Context, question string) bool {
	lines := typed()
	for len(lines) > 0 {
		<-lines // typed before the question
	}
	s.Note("%s [y/N]", question)
	select {
	case <-ctx.Done():
		return false
	case line := <-lines:
		answer := strings.ToLower(strings.TrimSpace(line))
		return answer == "y" || answer == "yes"
	}
}
