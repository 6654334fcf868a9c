package change

import (
	"bytes"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/redact"
)

const (
	maxOutput = 16 << 10
	maxLine   = 1 << 20 // a longer one is no message, and is left out
)

// output shows a program's lines as they come, redacted, and keeps the last of them.
type output struct {
	redact func(string) string
	show   func(string)
	onLine func()

	mu      sync.Mutex
	partial []byte   // the line that has not ended
	overrun bool     // it has lost its start
	before  string   // the raw end of the lines so far, where a secret's label or first line may be
	lines   []string // the last, redacted
	size    int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, p...)
	if last := bytes.LastIndexByte(p, '\n'); last >= 0 {
		end := len(o.partial) - len(p) + last + 1
		o.onLine()
		o.add(string(o.partial[:end]))
		o.partial = o.partial[end:]
	}
	if len(o.partial) > maxLine {
		o.partial, o.overrun = o.partial[len(o.partial)-maxOutput:], true
	}
	return len(p), nil
}

// add takes whole lines. It redacts them together with those before, and keeps what that adds.
func (o *output) add(text string) {
	if o.overrun {
		lost, rest, _ := strings.Cut(text, "\n")
		o.before, text, o.overrun = lost+"\n", rest, false
	}
	known := strings.Count(o.redact(o.before), "\n")
	for line := range strings.Lines(o.redact(o.before + text)) {
		if known--; known >= 0 {
			continue
		}
		line = redact.Clip(strings.TrimSuffix(line, "\n"), maxOutput)
		if o.show != nil {
			o.show(line)
		}
		// npm's warnings would crowd its error out of a message.
		if !strings.HasPrefix(line, "npm warn ") {
			o.lines, o.size = append(o.lines, line), o.size+len(line)+1
		}
	}
	for o.size > maxOutput && len(o.lines) > 1 {
		o.size, o.lines = o.size-len(o.lines[0])-1, o.lines[1:]
	}
	o.before += text
	o.before = o.before[max(0, len(o.before)-maxOutput):]
}

// tail returns the last lines of a program that has ended.
func (o *output) tail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.partial) > 0 {
		o.add(string(o.partial) + "\n")
		o.partial = nil
	}
	return strings.TrimSpace(strings.Join(o.lines, "\n"))
}
