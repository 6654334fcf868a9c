//go:build real

package realtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	speedDir = flag.String("speed", "", "the `folder` in which .ci/bench built the release; it turns TestSpeed on")
	rounds   = flag.Int("rounds", 3, "how often TestSpeed repeats what takes seconds")
	soak     = flag.Duration("soak", 6*time.Minute, "how long TestSpeed leaves watch idle")
)

// TestSpeed is the benchmark behind .ci/bench. Each yardstick is measured in
// turn with what it is compared to, so that both see the same machine.
func TestSpeed(t *testing.T) {
	if *speedDir == "" {
		t.Skip("a benchmark: run .ci/bench")
	}
	binary, scratchRoot = filepath.Join(*speedDir, "clawtriage"), *speedDir
	var s scores
	for _, row := range []struct {
		name    string
		measure func(*testing.T)
	}{
		{"once", s.idleOnce}, {"prompt", s.prompt}, {"intake", s.firstIntake}, {"claim", s.claim},
		{"redact", s.redact}, {"watch", s.idleWatch}, {"turn", s.taskTurn}, {"triage", s.triage},
		{"snapshot", s.firstSnapshot}, {"restore", s.idleRestore},
		{"check", s.quickCheck},
	} {
		t.Run(row.name, row.measure)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nWork\tResult\tGoal\t\tLoad\tFrom\n%s\n", strings.Join(s.rows, "\n"))
	must(t, table.Flush())
}

// scores gathers the rows of the table.
type scores struct{ rows []string }

// A goal is a bound on a figure.
type goal struct {
	text  string
	holds func(float64) bool
}

func atMost(limit float64) goal {
	return goal{fmt.Sprint("at most ", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) goal {
	return goal{fmt.Sprint("at least ", limit), func(v float64) bool { return v >= limit }}
}

func under(limit float64) goal {
	return goal{fmt.Sprint("under ", limit), func(v float64) bool { return v < limit }}
}

// add records a figure and what it came from. A missed goal fails the test.
func (s *scores) add(t *testing.T, work string, value float64, g goal, from string, args ...any) {
	t.Helper()
	load, err := os.ReadFile("/proc/loadavg")
	must(t, err)
	verdict := "met"
	if !g.holds(value) {
		verdict = "MISSED"
		t.Fail()
	}
	row := fmt.Sprintf("%s\t%.3g\t%s\t%s\t%s\t%s", work, value, g.text, verdict, strings.Fields(string(load))[0], fmt.Sprintf(from, args...))
	t.Log(row)
	s.rows = append(s.rows, row)
}

// samples are repeated measurements, in milliseconds if they are times.
type samples []float64

func (s *samples) time(run func()) {
	began := time.Now()
	run()
	*s = append(*s, time.Since(began).Seconds()*1000)
}

func (s *samples) median() float64 {
	sorted := slices.Sorted(slices.Values(*s))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// over is the median of each round's ratio.
func (s *samples) over(yardstick samples) float64 {
	var ratios samples
	for i, v := range *s {
		ratios = append(ratios, v/yardstick[i])
	}
	return ratios.median()
}

// peakMB runs clawtriage and returns its peak resident memory. It asks GNU time,
// because the figure that Go gets for its own child starts at the parent's size.
func (h *home) peakMB(args ...string) float64 {
	h.t.Helper()
	h.run("", "/usr/bin/time", append([]string{"-f", "%M", "-o", h.path("peak"), binary}, args...)...).ok()
	return megabytes(h.t, h.read("peak"))
}

// megabytes converts text that starts with a number of KiB.
func megabytes(t *testing.T, kib string) float64 {
	t.Helper()
	return number(t, kib) * 1024 / 1e6
}

// number reads the first word of text.
func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(strings.Fields(text)[0], 64)
	must(t, err)
	return n
}
