package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) dismissCommand() *cobra.Command {
	return a.steerCommand(incident.Dismiss, "Close an incident", "closed by the operator")
}
