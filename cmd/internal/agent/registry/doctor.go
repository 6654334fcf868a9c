package registry

import (
	"context"
	"os"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// Entry is what is known of one agent. Its text is redacted.
type Entry struct {
	Name      agent.Name `json:"name"`
	Path      string     `json:"path"`
	Backends  []Backend  `json:"backends"`
	CostKnown bool       `json:"costKnown"`
	// Problem is why it cannot run a task, or empty.
	Problem string `json:"problem"`
}

// Doctor probes every known agent, installed or not, and then lists each name
// in fallbackAgents that is none of them. It calls no model.
func (r *Registry) Doctor(ctx context.Context) []Entry {
	names := r.names()
	entries := make([]Entry, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			found, _, err := r.find(ctx, name, Place{Sessions: os.TempDir()})
			if err == nil {
				err = found.Probe(ctx, r.in.Env)
			}
			entries[i] = Entry{Name: name, Path: r.in.Redact(found.Path), Backends: r.backends(name), CostKnown: r.CostKnown(name, "")}
			if err != nil {
				entries[i].Problem = r.in.Redact(err.Error())
			}
		})
	}
	wg.Wait()
	for _, typed := range r.config.FallbackAgents {
		if _, err := r.Parse(typed); err != nil {
			problem := r.in.Redact("fallbackAgents: " + err.Error())
			entries = append(entries, Entry{Name: agent.Name(r.in.Redact(typed)), Backends: []Backend{}, Problem: problem})
		}
	}
	return entries
}
