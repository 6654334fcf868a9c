package config

import (
	"errors"
	"fmt"
)

// maxProbePrompt keeps a probe within every system's limit on a command line.
const maxProbePrompt = 4000

// Postmortem is the settings of post-mortems for Gateway conversations.
type Postmortem struct {
	Enabled          bool     `json:"enabled" help:"Probe unanswered Gateway turns"`
	Prompt           string   `json:"prompt" help:"The probe's text; at most 4000 bytes"`
	AppendReason     bool     `json:"appendReason" help:"Add why the turn ended"`
	FreshnessMinutes float64  `json:"freshnessMinutes" help:"Ignore older turns; keep above cron's interval"`
	Poll             Seconds  `json:"pollSeconds" help:"Time between looks, and before a retry"`
	MaxAttempts      int      `json:"maxAttempts" help:"Most attempts for one turn"`
	Debug            bool     `json:"debug" help:"Print how each run was classified"`
	Conversations    []string `json:"conversations" help:"More session keys to probe; * is all"`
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
