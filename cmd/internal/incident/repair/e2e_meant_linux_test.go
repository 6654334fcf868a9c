package repair_test

import (
	"crypto/rand"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// Invariant 11.
func TestAConfigThatWasSavedUnchangedHasStillServed(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t, logging)
	replaceIn(w.Config(), "100", "200")
	serve(w, w.Config())
	w.Run("snapshot")
	wanted := e2etest.Read(w.Config())
	e2etest.Write(w.Config(), wanted)
	e2etest.Write(w.Fake("fails-twice"), "")
	outage(w)
	wantFile(w, w.Config(), wanted)
}

// Invariant 11.
func TestACutConfigGetsNoTokenFromBeforeItsLastWrite(t *testing.T) {
	t.Parallel()
	const cut = "{\n  hoo"
	w, _ := withDefaults(t)
	w.AddToConfig("  hooks: { token: '" + rand.Text() + "' },\n")
	w.Run("snapshot")
	e2etest.Write(w.Config()+".bak", e2etest.Read(w.Config()))
	e2etest.Write(w.Config(), cut)
	backdate(w.Config())
	e2etest.WantText(t, outage(w), "it ends too early")
	wantFile(w, w.Config(), cut)
}

func TestAConfigThatCouldNotBeValidatedIsJudgedAgain(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	w.Configure(map[string]any{"checks.timeoutSec": 0.001})
	w.AddToConfig(fake.StaleKey)
	backdate(w.Config())
	e2etest.Write(w.Fake("hang"), "config validate")
	w.Quiet("once")
	e2etest.Write(w.Fake("hang"), "")
	w.Configure(nil)
	e2etest.WantText(t, w.Run("once"), "staleOption", "next start")
}
