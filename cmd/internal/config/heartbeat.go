package config

// Heartbeat names an outside monitor.
type Heartbeat struct {
	URL Secret `json:"url" help:"An outside monitor's URL"`
}
