package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

const fakeEnv = "CLAWTRIAGE_TEST_FAKE_AGENT"

// These are set by drivers_test.go.
var (
	Drivers    map[Name]Driver
	FindOnPath func(context.Context, []Name, []string) (Agent, error)
)

// fake scripts the test binary to act as an agent.
type fake struct {
	Stdout, Stderr string
	Exit           int
	Hang           bool   // after printing, wait for a signal and exit 0
	Record         string // the file that receives a seen
}

// seen is what a fake agent was given.
type seen struct {
	Args, Env          []string
	Dir, Stdin, Signal string
}

func TestMain(m *testing.M) {
	keeper.Main()
	if script := os.Getenv(fakeEnv); script != "" {
		os.Exit(actAsAgent(script))
	}
	os.Exit(m.Run())
}

func actAsAgent(script string) int {
	var f fake
	must(0, json.Unmarshal([]byte(script), &f))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	s := seen{Args: os.Args[1:], Env: os.Environ(), Dir: must(os.Getwd()), Stdin: string(must(io.ReadAll(os.Stdin)))}
	must(fmt.Fprint(os.Stderr, f.Stderr))
	must(fmt.Print(f.Stdout))
	if f.Hang {
		select {
		case sig := <-signals:
			s.Signal = sig.String()
		case <-time.After(time.Minute):
		}
	}
	if f.Record != "" {
		must(0, os.WriteFile(f.Record, must(json.Marshal(s)), 0o600))
	}
	return f.Exit
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (f fake) env() []string {
	return []string{fakeEnv + "=" + string(must(json.Marshal(f))), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
}

// turn returns a turn of the fake, and a function that reads what it was given.
func (f fake) turn(t *testing.T, name Name) (Turn, func() seen) {
	f.Record = filepath.Join(t.TempDir(), "seen.json")
	turn := Turn{
		Agent: Agent{Driver: Drivers[name], Name: name, Path: must(os.Executable())}, Prompt: "Repair it.",
		Dir: must(filepath.EvalSymlinks(t.TempDir())), Env: f.env(), Grace: 10 * time.Second,
	}
	return turn, func() (s seen) {
		must(0, json.Unmarshal(must(os.ReadFile(f.Record)), &s))
		return s
	}
}

// capture returns a stream recorded from the real agent, with unread fields trimmed.
func capture(name Name, scenario string) string {
	return string(must(os.ReadFile(filepath.Join("testdata", string(name), scenario+".jsonl"))))
}

// replay judges output without starting a process.
func replay(turn Turn, stdout, stderr string, exit keeper.Result) Result {
	spec, out, err := turn.prepare()
	must(0, err)
	must(io.WriteString(spec.Stderr, stderr))
	must(io.WriteString(spec.Stdout, stdout))
	return out.finish(exit, nil)
}

func turnOf(name Name) Turn {
	return Turn{Agent: Agent{Driver: Drivers[name], Name: name}, Env: []string{}}
}
