package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) retryCommand() *cobra.Command {
	return a.steerCommand(incident.Retry, "Queue an incident again, and allow it one more attempt",
		"the operator asked for a retry; the next once or watch takes it up")
}
