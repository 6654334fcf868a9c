package repair_test

import (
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
