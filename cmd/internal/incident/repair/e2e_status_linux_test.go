package repair_test

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

func TestStatusBeginsWithWhetherItIsUp(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	openclawtest.WriteRun(t, w.State(), openclawtest.Run{Status: "succeeded", Target: fake.Installed})
	answer, _, _ := strings.Cut(w.Run("status"), "No incidents")
	e2etest.WantText(t, answer, "OpenClaw "+fake.Installed+": the Gateway is up since ",
		"Last update, to "+fake.Installed+": succeeded", "Newest snapshot: ", "Not scheduled")

	w.Service("failed", "")
	w.Run("once")
	var got display.Overview
	if w.Decode(&got, "status"); got.Gateway.State != display.GatewayDown || got.Gateway.Since.IsZero() {
		t.Errorf("got %+v", got)
	}
}

func TestAllProfilesCoversEachInstallation(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Write(w.Home(".openclaw-work/openclaw.json"), "{ cut short")
	var status struct{ Installations []display.Overview }
	w.Decode(&status, "status", "--all-profiles")
	if all := status.Installations; len(all) != 2 || all[1].Installation != w.Home(".openclaw-work") {
		t.Errorf("got %+v", all)
	}
	w.Run("check", "--quick")
	e2etest.WantText(t, w.Start("check", "--quick", "--all-profiles").Wait(1), "The quick checks pass", ".openclaw-work:", "invalid-config")
	if lines := w.Run("setup", "cron", "--print", "--all-profiles"); strings.Count(lines, " # clawtriage-") != 2 {
		t.Errorf("want two entries:\n%s", lines)
	}
}

func TestAReleaseWithoutLintIsCheckedAndMended(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Install(fake.Old)
	w.Service("active", fake.Old)
	e2etest.WantText(t, w.Run("check"), "All is well")
	w.AddToConfig(fake.StaleKey)
	w.StartGateway()
	e2etest.WantText(t, w.Start("check").Wait(1), "invalid-config", "staleOption")
	e2etest.WantText(t, w.Run("repair"), "healthy on "+fake.Old)
}
