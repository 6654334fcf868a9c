package main

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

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
	a.screen.JSON(map[string][]claims.Claim{"claims": display.List(list)})
	a.screen.Claims(list)
}
