//go:build unix

package daemon

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

func TestMain(m *testing.M) {
	keeper.Main()
	os.Exit(m.Run())
}

func TestATaskGetsTheEditedConfigWhileAnotherIsAtWork(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	awaitFile := func(dir, pattern string) string {
		t.Helper()
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		for range queue.Watch(ctx, time.Second, dir) {
			if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) > 0 {
				return filepath.Base(found[0])
			}
		}
		t.Fatalf("no %s appeared in %s", pattern, dir)
		return ""
	}

	dir, state := t.TempDir(), t.TempDir()
	gateway := httptest.NewServer(http.NotFoundHandler())
	defer gateway.Close()
	address, err := url.Parse(gateway.URL)
	check(err)
	settings := fmt.Appendf(nil, `{"gateway":{"port":%s},"logging":{"file":"~/none.log"}}`, address.Port())
	check(os.WriteFile(filepath.Join(state, "openclaw.json"), settings, 0o600))

	// The agent leaves a file named after the config that started it, and then never answers.
	// A metrics file appears once watch has taken up that config.
	configure := func(name string) (metrics string) {
		metrics = t.TempDir()
		config := fmt.Appendf(nil, `{parallelismPolicy: "never", metrics: {textfileDir: %q}, acpAgents: {stub: {
			command: "/bin/sh", args: ["-c", ": >%s.config; while read -r line; do :; done"]}}}`, metrics, name)
		check(os.WriteFile(filepath.Join(dir, "config.json5"), config, 0o600))
		return metrics
	}
	env := osutil.Env{"HOME=" + dir, home.Variable + "=" + dir, "PATH=" + t.TempDir()}
	load := func() (*repair.Runner, error) {
		h, err := home.Open(env)
		if err != nil {
			return nil, err
		}
		in, err := openclaw.Select(openclaw.Selector{StateDir: state}, env)
		return &repair.Runner{Home: h, In: in, Tell: func(item event.Item) { t.Log(item.Text) }}, err
	}
	configure("old")
	r, err := load()
	check(err)
	startTask := func(id task.ID) (config string) {
		spec := task.Spec{
			Goal: "wait", Dir: t.TempDir(), Agent: "stub", Mode: task.GoalOnly, Autonomy: task.Normal,
			MaxTurns: 1, MaxDuration: time.Hour, Solo: true, Detached: true,
		}
		_, err := task.Open(r.Home).Create(id, r.In, spec)
		check(err)
		return awaitFile(spec.Dir, "*.config")
	}

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watching.Go(func() { Watch(ctx, r, load, "test") })

	first := startTask("first")
	awaitFile(configure("new"), "*.prom")
	if second := startTask("second"); first != "old.config" || second != "new.config" {
		t.Errorf("the tasks left %s and %s, want old.config and new.config", first, second)
	}
}
