// Package e2etest runs the real clawtriage against fakes of OpenClaw and the agents. It needs Unix.
//
// A test goes beside its domain, in an external test package, and needs no TestMain:
//
//	//go:build unix
//
//	package repair_test
//
//	func TestAnAgentMendsTheConfig(t *testing.T) {
//		t.Parallel()
//		w := e2etest.NewBroken(t, fake.Turn{Fix: true}) // a failed update, and what the agent will do
//		w.Run("once", "--repair")                       // must exit 0; Start does not wait
//		w.Want(incident.Repaired, 1)
//		w.WantLaunches(1)
//	}
//
// [New] gives a healthy [World] instead. Helpers panic when their own files fail them.
//
// The first world of a test binary builds clawtriage, with the tests' build tags and race detector.
// Go's build cache holds the result, so all packages share one link.
package e2etest
