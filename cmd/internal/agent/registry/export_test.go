package registry

import "github.com/clawtriage/clawtriage/cmd/internal/agent"

func (r *Registry) Command(name agent.Name, b Backend) ([]string, error) { return r.command(name, b) }
