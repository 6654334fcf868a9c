package main

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

type claimList struct {
	Claims []claims.Claim `json:"claims"`
}

func (a *app) debugClaims(ctx context.Context, h *home.Home, _ []string) error {
	list, err := h.Claims.List(ctx, time.Time{})
	if err == nil {
		a.printClaims(list...)
	}
	return err
}

func (a *app) debugRelease(ctx context.Context, h *home.Home, args []string) error {
	released, err := h.Claims.Release(ctx, claims.ID(args[0]))
	if err == nil {
		a.printClaims(released)
	}
	return err
}

func (a *app) printClaims(list ...claims.Claim) {
	switch {
	case a.json:
		a.screen.JSON(claimList{display.List(list)})
	case len(list) == 0:
		a.screen.Say("No claims.")
	default:
		a.screen.Claims(list)
	}
}
