package config

import (
	"errors"
	"fmt"
)

// maxProbePrompt keeps a probe within every system's limit on a command line.
const maxProbePrompt = 4000

// Postmortem is the settings of post-mortems for Gateway conversations.
type Postmortem struct {
	Enabled          bool    `json:"enabled"`
	Prompt           string  `json:"prompt"`
	AppendReason     bool    `json:"appendReason"`
	FreshnessMinutes float64 `json:"freshnessMinutes"`
	Poll             Seconds `json:"pollSeconds"`
	MaxAttempts      int     `json:"maxAttempts"`
	Debug            bool    `json:"debug"`
	// Conversations are session keys to probe besides the owner's; "*" is all.
	Conversations []string `json:"conversations"`
}

func defaultPostmortem() Postmortem {
	return Postmortem{AppendReason: true, FreshnessMinutes: 15, Poll: 15, MaxAttempts: 60}
}

func (p Postmortem) validate() error {
	errs := []error{
		Seconds(p.FreshnessMinutes).within("postmortem.freshnessMinutes", day/60),
		p.Poll.within("postmortem.pollSeconds", day),
	}
	if p.MaxAttempts < 1 {
		errs = append(errs, errors.New("postmortem.maxAttempts must be at least 1"))
	}
	if len(p.Prompt) > maxProbePrompt {
		errs = append(errs, fmt.Errorf("postmortem.prompt must be at most %d bytes", maxProbePrompt))
	}
	return errors.Join(errs...)
}
