package config

// Restore says whether snapshots are kept and put back unattended.
type Restore struct {
	Enabled bool    `json:"enabled" help:"As --restore"`
	State   bool    `json:"state" help:"Consent to going back with stored data"`
	Settle  Seconds `json:"settleSec" help:"How long a change must work before a snapshot"`
}

// Update is the update command's settings.
type Update struct {
	Prove Seconds `json:"proveSec" help:"How long the new Gateway must stay up"`
	Retry bool    `json:"retry" help:"Try a rolled-back version again"`
}

// Gateway holds the commands for a Gateway that OpenClaw's own service does not run.
type Gateway struct {
	Start []string `json:"start" help:"Arguments that start a Gateway under pm2 or the like"`
	Stop  []string `json:"stop" help:"Those that stop it; set both"`
}

func (g Gateway) check(f *faults) {
	f.need((len(g.Start) > 0) == (len(g.Stop) > 0), "gateway.start and gateway.stop must be set together")
	if len(g.Start) > 0 && len(g.Stop) > 0 {
		f.need(g.Start[0] != "" && g.Stop[0] != "", "gateway.start and gateway.stop must each begin with a program")
	}
}
