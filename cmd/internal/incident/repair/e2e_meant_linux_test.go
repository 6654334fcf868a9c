package repair_test

import (
	"crypto/rand"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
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
	e2etest.Write(w.Config()+".bak", "{\n  hooks: { token: '"+rand.Text()+"' },\n}\n")
	e2etest.Write(w.Config(), cut)
	backdate(w.Config())
	e2etest.WantText(t, outage(w), "it ends too early")
	wantFile(w, w.Config(), cut)
}
