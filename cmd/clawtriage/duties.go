package main

import (
	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/repair"
)

// duties lists all that once and watch do for the runner's installation.
func (a *app) duties(r *repair.Runner) []duty.Duty {
	all := r.Duties()
	return all
}
