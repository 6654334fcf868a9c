package main

import (
	"github.com/clawtriage/clawtriage/cmd/internal/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/auto"
	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/press"
	"github.com/clawtriage/clawtriage/cmd/internal/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/stalls"
)

// duties lists all that once and watch do for the runner's installation.
func (a *app) duties(r *repair.Runner) []duty.Duty {
	all := repairDuties(r)
	all = append(all, stalls.Duty(r.Home, r.In, r.Tell))
	all = append(all, needsRoom(r, postmortemDuty(r)))
	all = append(all, needsRoom(r, auto.New(r.Home, r.In).Duty(r.Tell)))
	all = append(all, alert.Duties(r.Home, r.In, "", r.Tell)...)
	all = append(all, press.Duties(r.Home, r.In, r.Tell)...)
	return append(all, upkeepDuties(r)...)
}
