package repair_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

var modelSeeds = flag.Int("model.seeds", 10, "how many random repairs to make")

// A model is a world with a snapshot, and what its user has written since.
type model struct {
	*e2etest.World
	random  *rand.Rand
	written []string
}

// write has the user edit the config and a plugin, or the Gateway store a row.
func (m *model) write(stateIsSound bool) {
	mark := fmt.Sprintf("mark%d_", len(m.written))
	switch n := m.random.IntN(3); {
	case n == 0 && stateIsSound:
		execSQL(m.World, "INSERT INTO notes VALUES ('"+mark+"')")
	case n == 1:
		e2etest.Write(m.State("extensions/weather", mark+".js"), mark)
	default:
		m.AddToConfig("  // " + mark + "\n")
	}
	m.written = append(m.written, mark)
}

// runAndKill kills a run as it gives the service manager its nth order, if it comes to that.
func (m *model) runAndKill(nth int) {
	e2etest.Write(m.Fake("orders"), "")
	e2etest.Write(m.Fake("nth"), strconv.Itoa(nth))
	signal := []string{"KILL", "TERM"}[m.random.IntN(2)]
	e2etest.Write(m.Fake("signal"), signal)
	p := m.Start("once", "--restore")
	e2etest.Write(m.Fake("pid"), strconv.Itoa(p.Cmd.Process.Pid))
	_ = p.Cmd.Wait() // it ends in one way or another
	m.T.Logf("%s at order %d: %s", signal, nth, p.Output())
	m.Await("its keeper to end", func() bool { return !slices.ContainsFunc(m.Claims(), claims.Claim.Live) })
	e2etest.Must(0, os.Remove(m.Fake("pid")))
}

// holds reports whether any file under the folders has the text.
func holds(text string, dirs ...string) (found bool) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // a folder may be missing
			found = found || strings.Contains(e2etest.Read(path), text)
			return nil
		})
	}
	return found
}

// Invariants 5 and 9, over whole repairs with random faults, edits and kills.
func TestRandomRepairsClaimNothingFalseAndDestroyNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			e2etest.SkipIfShort(t, "0", "1")
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			hasConsent := random.IntN(2) == 0
			m := &model{World: withSnapshot(t), random: random}
			m.Configure(map[string]any{"restore.state": hasConsent, "restore.settleSec": 600})
			m.wrapSystemctl()

			names, faults := slices.Sorted(maps.Keys(breakages)), []string{}
			for range 1 + random.IntN(2) {
				faults = append(faults, names[random.IntN(len(names))])
			}
			hostFails := random.IntN(3) == 0
			t.Logf("faults %q, consent %t, the host fails %t", faults, hasConsent, hostFails)
			isSound := m.damage(slices.Compact(faults))
			if m.write(isSound); hostFails {
				e2etest.Write(m.Fake("cannot-start"), "")
			}
			failUpdate(m.World, func(*e2etest.World) {})
			state := e2etest.Read(m.State("state/openclaw.sqlite"))

			for round := range 3 {
				wasRepaired := m.Newest().State == incident.Repaired
				m.runAndKill([]int{1 + random.IntN(6), 1 + random.IntN(6), 0}[round])
				isUp := e2etest.Read(m.Fake("gateway")) != "" && !m.ConfigInvalid()
				if inc := m.Newest(); inc.State == incident.Repaired && !wasRepaired && !isUp {
					t.Fatalf("it is down, and repaired: %s", inc.Reason)
				}
				if !hasConsent && e2etest.Read(m.State("state/openclaw.sqlite")) != state {
					t.Fatal("stored data went back without consent")
				}
				m.write(false)
				if round == 0 && random.IntN(2) == 0 {
					_ = os.Remove(m.Fake("cannot-start")) // the host's fault passes, if it had one
				}
			}
			for _, mark := range m.written {
				if !holds(mark, m.State(), m.Own("set-aside")) {
					t.Errorf("%s is neither in place nor set aside", mark)
				}
			}
			if version := e2etest.Read(m.Fake("old-on-new")); version != "" {
				t.Errorf("%s was started on newer state", version)
			}
			m.Run("debug", "check")
		})
	}
}

// damage leaves out a fault that cannot follow the one before. It reports whether the state can still be written.
func (m *model) damage(faults []string) (stateIsSound bool) {
	for _, name := range faults {
		breakages[name].damage(m.World)
		if slices.Contains([]string{"database corrupt", "swap interrupted", "unit gone"}, name) {
			return name != "database corrupt"
		}
	}
	return true
}

func (m *model) wrapSystemctl() {
	e2etest.Must(0, os.Mkdir(m.Fake("bin"), 0o700))
	e2etest.Must(0, os.Rename(m.Bin("systemctl"), m.Fake("bin/systemctl")))
	m.StandIn("systemctl", `case $2 in start | stop)
echo >>"$F/orders"
[ "$(wc -l <"$F/orders")" = "$(cat "$F/nth")" ] && kill -s "$(cat "$F/signal")" "$(cat "$F/pid")" ;;
esac
exec "$F/bin/systemctl" "$@"`)
}
