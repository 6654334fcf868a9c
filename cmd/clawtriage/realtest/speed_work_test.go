//go:build real

package realtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

func (s *scores) prompt(t *testing.T) {
	h := newHome(t)
	h.gatewayConfig()
	name, text := h.artifact()
	h.write(name, text)
	triage := func() { h.openclaw("triage", "--json", "--no-export", "--update-result", h.path(name)).ok() }
	triage() // warms the caches, and makes the state database
	h.settle(100)
	prompts := func() int {
		found, err := filepath.Glob(h.path(".clawtriage/incidents/*/prompt.md"))
		must(t, err)
		return len(found)
	}

	var ours, theirs samples
	for range *rounds {
		theirs.time(triage)
		for range 5 {
			// A new watcher each time, so that no sample runs beside the Doctor of the one before.
			_, stop := h.startWatch(300 * time.Millisecond)
			before, limit := prompts(), time.Now().Add(time.Minute)
			name, text := h.artifact()
			ours.time(func() {
				for h.write(name, text); prompts() == before; time.Sleep(100 * time.Microsecond) {
					if time.Now().After(limit) {
						t.Fatal("watch saved no prompt")
					}
				}
			})
			stop()
			h.dismissAll()
		}
	}
	s.add(t, "artifact to prompt / openclaw triage --update-result", ours.median()/theirs.median(), under(0.01), "%.1f ms / %.0f ms", ours.median(), theirs.median())
}

func (s *scores) firstIntake(t *testing.T) {
	var peaks samples
	intake := func(n int) func(*samples) {
		h := newHome(t).withoutOpenClaw()
		h.gatewayConfig()
		h.oldArtifacts(n)
		return func(times *samples) {
			must(t, os.RemoveAll(h.path(".clawtriage")))
			syscall.Sync()
			times.time(func() { peaks = append(peaks, h.peakMB("once")) })
			if len(h.incidents()) == 0 {
				t.Fatal("nothing was taken in")
			}
		}
	}
	var small, large samples
	thousand, tenThousand := intake(1000), intake(10_000)
	for range *rounds {
		thousand(&small)
		tenThousand(&large)
	}
	s.add(t, "first intake of 10,000 / 1,000", large.over(small), atMost(12), "%.0f ms / %.0f ms", large.median(), small.median())
	s.add(t, "first intake of 10,000, MB", slices.Max(peaks), under(100), "highest of %d", *rounds)
}

func (s *scores) claim(t *testing.T) {
	claimIn := func(dir string) {
		lease, err := claims.Open(dir, claims.Options{}).Acquire(t.Context(), claims.Request{Installation: dir})
		must(t, err)
		must(t, lease.Release(t.Context(), "done"))
	}
	full := scratchDir(t)
	for range 10_000 {
		claimIn(full)
	}
	var many, few samples
	for range 30 {
		empty := scratchDir(t)
		claimIn(empty) // creates the store
		for range 10 {
			many.time(func() { claimIn(full) })
			few.time(func() { claimIn(empty) })
		}
	}
	s.add(t, "claim and release beside 10,000 settled / none", many.over(few), atMost(2),
		"%.2f ms / %.2f ms", many.median(), few.median())
}

// theirRedactor prints the milliseconds that a log takes in OpenClaw's redactor for support
// exports, once loaded and warm. Like ours, that one removes secrets, contacts and paths.
const theirRedactor = `
const fs = await import("node:fs");
const modules = await Promise.all(fs.globSync(process.argv[1]).map(path => import(path)));
const redact = modules.find(m => m.redactSupportString).redactSupportString;
const context = {env: process.env, stateDir: process.env.HOME + "/.openclaw"};
const lines = fs.readFileSync(process.argv[2], "utf8").split("\n");
for (const line of lines.slice(0, 1000)) redact(line, context);
const began = performance.now();
for (const line of lines) redact(line, context);
console.log(performance.now() - began);`

func (s *scores) redact(t *testing.T) {
	h := newHome(t, modeltest.Step{Shell: "echo hello"}, modeltest.Step{Text: "Done."})
	stop := h.startGateway()
	h.openclaw("agent", "--session-key", "agent:main:speed", "-m", "Say hello.", "--json").ok()
	stop()
	log := h.read(gatewayLog)
	log = strings.Repeat(log, 8e6/len(log)+1)
	h.write("big.log", log)
	module := filepath.Join(toolsDir, "lib/node_modules/openclaw/dist/diagnostic-support-redaction-*.mjs")

	var ours, theirs samples
	for range *rounds {
		ours.time(func() { h.run("", "sh", "-c", `"$0" redact big.log >/dev/null`, binary).ok() })
		theirs = append(theirs, number(t, h.run("", "node", "--input-type=module", "-e", theirRedactor, module, "big.log").ok().stdout))
	}
	speed := func(times samples) float64 { return float64(len(log)) / 1000 / times.median() }
	s.add(t, "redact / OpenClaw's redactor, speed", theirs.over(ours), atLeast(10), "%.1f MB/s / %.1f MB/s", speed(ours), speed(theirs))
}

func (s *scores) triage(t *testing.T) {
	for _, gateway := range []string{"down", "up"} {
		t.Run(gateway, func(t *testing.T) {
			h := newHome(t)
			if h.gatewayConfig(); gateway == "up" {
				h.startGateway()
			}
			h.openclaw("triage", "--json").ok() // warms the caches
			var ours, lint, theirs samples
			for range *rounds {
				ours.time(func() { h.triageJSON() })
				lint.time(func() { h.openclaw("doctor", "--lint", "--json").decode(new(any)) })
				theirs.time(func() { h.openclaw("triage", "--json").ok() })
			}
			work := fmt.Sprintf("triage, Gateway %s / ", gateway)
			s.add(t, work+"doctor --lint", ours.over(lint), atMost(1.15), "%.0f ms / %.0f ms", ours.median(), lint.median())
			s.add(t, work+"openclaw triage", ours.over(theirs), under(1), "%.0f ms / %.0f ms", ours.median(), theirs.median())
		})
	}
}

// instantAgent speaks Claude's protocol, and ends each turn at once with a new reply.
const instantAgent = `#!/bin/sh
[ "$1" = --help ] && exec echo "  --safe-mode"
read -r line
id=${line#*'"request_id":"'}
echo '{"type":"control_response","response":{"subtype":"success","request_id":"'"${id%%'"'*}"'"}}'
read -r line
session='"session_id":"efa4e004-0998-454c-ac29-0b0a2f8a1f28"'
echo '{"type":"system","subtype":"init",'"$session"'}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"Finished part '$$' of the work.",'"$session"'}'
`

func (s *scores) taskTurn(t *testing.T) {
	const turns, agent = 20, ".npm-global/bin/claude"
	h := newHome(t)
	h.gatewayConfig()
	h.write(agent, instantAgent)
	must(t, os.Chmod(h.path(agent), 0o700))
	var added, bare samples
	for i := range 3 * *rounds {
		var r result
		added.time(func() { r = h.clawtriage("auto", "-a", "claude", fmt.Sprint("--turns=", turns), "Do some work.") })
		if task := h.newestTask(); task.State != "capped" || task.Turns != turns {
			t.Fatalf("task = %+v, want it capped after %d turns: %s", task, turns, r)
		}
		bare.time(func() {
			for range turns {
				h.run("", h.path(agent)).ok()
			}
		})
		added[i] = (added[i] - bare[i]) / turns
	}
	s.add(t, "task supervisor, ms added to a turn", added.median(), under(50), "the agent alone takes %.1f ms", bare.median()/turns)
}
