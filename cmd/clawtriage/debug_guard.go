package main

import (
	"context"
	"os"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/redact"
)

// debugGuard judges a command as a task in the current folder would. It runs nothing.
func (a *app) debugGuard(_ context.Context, h *home.Home, args []string) error {
	if len(args) == 2 && args[1] == "--json" {
		a.screen.AsJSON, args = true, args[:1]
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	policy := guard.Policy{Dir: dir, AllowedTools: h.Config.AllowedTools, DeniedPatterns: h.Config.DeniedBashPatterns}
	call := guard.Call{Tool: string(guard.Shell), Kind: guard.Shell, Command: strings.Join(args, " ")}
	d := policy.Decide(call, redact.New(redact.Options{}))
	a.screen.JSON(d)
	if d.Allow {
		a.screen.Say("allowed: no rule denies it in %s", dir)
	} else {
		a.screen.Say("denied: %s", d.Reason)
	}
	return failUnless(d.Allow)
}
