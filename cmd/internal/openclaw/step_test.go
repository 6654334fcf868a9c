package openclaw

import "testing"

func TestOddExitCodeIsNeverSuccess(t *testing.T) {
	for code, want := range map[string]string{`1`: "exit 1", `1.0`: "exit 1", `"1"`: "exit 1", `"n/a"`: Step{}.Ending(), `0.5`: Step{}.Ending(), `null`: Step{}.Ending()} {
		f, err := ParseFailure([]byte(`{"result":{"status":"error","mode":"npm","steps":[{"exitCode":` + code + `,"name":"install"}]}}`))
		if steps := f.FailedSteps(); err != nil || len(steps) != 1 || steps[0].Name != "install" || steps[0].Ending() != want {
			t.Errorf("exit code %s: failed steps %+v, error %v; want one with %q", code, steps, err, want)
		}
	}
}
