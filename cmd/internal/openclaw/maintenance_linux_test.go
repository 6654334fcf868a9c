package openclaw

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
)

// Such a process shows no environment for a moment, so another home's work would pass for work in this one.
func TestAProcessThatMovesOnWhileItIsReadIsNotFound(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		then    string
		isFound bool
	}{
		"it stays":             {"echo; read x", true},
		"it ends":              {"exit", false},
		"it runs another":      {"exec sh -c 'echo; read x'", false},
		"it changes its title": {`exec sh -c 'echo; read x' "$0"`, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			title := t.TempDir()
			work := exec.CommandContext(t.Context(), "sh", "-c", "echo; read x; "+tc.then, title)
			input, _ := work.StdinPipe() // Start reports a fault
			pipe, _ := work.StdoutPipe()
			if err := work.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = work.Wait() }) // the context kills it
			output := bufio.NewScanner(pipe)
			output.Scan()
			hasMoved := false
			found := findProcess(t.Context(), func(_ *process.Process, line string) bool {
				fits := strings.HasSuffix(line, title)
				if fits && !hasMoved {
					_, _ = input.Write([]byte("\n"))
					output.Scan()
					hasMoved = true
				}
				return fits
			})
			equal(t, "it was read", hasMoved, true)
			equal(t, "it was found", found != nil, tc.isFound)
		})
	}
}
