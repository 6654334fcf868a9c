package config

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

func (p Postmortem) check(f *faults) {
	f.within("postmortem.freshnessMinutes", Seconds(p.FreshnessMinutes), day/60)
	f.within("postmortem.pollSeconds", p.Poll, day)
	f.need(p.MaxAttempts >= 1, "postmortem.maxAttempts must be at least 1")
	f.need(len(p.Prompt) <= maxProbePrompt, "postmortem.prompt must be at most %d bytes", maxProbePrompt)
}
