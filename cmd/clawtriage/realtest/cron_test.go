//go:build real && linux

package realtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// cronDir holds Debian's cron and libfaketime, unpacked by .ci/real.
var cronDir = os.Getenv("REALTEST_CRON")

// awkward is a name that each scheduler's format must quote.
const awkward = `it's 100% "$HOME" <&> é`

// privateCron hides the machine's spool and jobs, in this run's mount namespace.
func privateCron(h *home) {
	for _, dir := range []string{"/var/spool", "/run", "/etc/cron.d"} {
		if _, err := os.Stat(dir); err == nil {
			h.run("", "mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", dir).ok()
			h.t.Cleanup(func() { must(h.t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		}
	}
	if _, err := os.Stat("/etc/crontab"); err == nil {
		h.run("", "mount", "--bind", "/dev/null", "/etc/crontab").ok()
		h.t.Cleanup(func() { must(h.t, syscall.Unmount("/etc/crontab", syscall.MNT_DETACH)) })
	}
	must(h.t, os.MkdirAll("/var/spool/cron/crontabs", 0o700))
	must(h.t, os.MkdirAll(h.path(".npm-global/bin"), 0o700))
	must(h.t, os.Symlink(filepath.Join(cronDir, "usr/bin/crontab"), h.path(".npm-global/bin/crontab")))
}

// cronTick runs the daemon until a job has done its work and ended. Only the
// daemon's clock is moved, to just before a run is due.
func cronTick(h *home, event string, happened func() bool) {
	libs, _ := filepath.Glob(filepath.Join(cronDir, "usr/lib/*/faketime/libfaketime.so.1"))
	if len(libs) == 0 {
		h.t.Fatal("libfaketime is missing from ", cronDir)
	}
	ctx, stop := context.WithCancel(h.t.Context())
	daemon := h.command(ctx, "-i", "LD_PRELOAD="+libs[0], "FAKETIME=@2030-01-01 00:04:58", "NO_FAKE_STAT=1", filepath.Join(cronDir, "usr/sbin/cron"), "-f")
	daemon.Stderr = os.Stderr
	must(h.t, daemon.Start())
	defer func() { stop(); _ = daemon.Wait() }()
	until(h.t, event, happened)
	until(h.t, "the job to end", func() bool { return len(childrenOf(daemon.Process.Pid, 2)) == 0 })
}

// childrenOf lists the descendants of pid that are depth generations below it.
func childrenOf(pid any, depth int) (all []string) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%v/task/*/children", pid))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for child := range strings.FieldsSeq(string(data)) {
			if depth == 1 {
				all = append(all, child)
			} else {
				all = append(all, childrenOf(child, depth-1)...)
			}
		}
	}
	return all
}

func until(t *testing.T, event string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !happened(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for ", event)
		}
	}
}

func TestCronAlertsOnceTheEndpointIsBack(t *testing.T) {
	const endpoint, theirs = "127.0.0.1:18099", "MAILTO=\"\"\n# mine\n0 3 1 6 *  true\n"
	h := failedHome(t)
	privateCron(h)
	h.env = append(h.env, "CLAWTRIAGE_HOME="+h.path(awkward))
	h.write(awkward+"/config.json5", `{notify: {webhook: {url: "http://`+endpoint+`/alert"}}}`)
	h.clawtriage("setup", "cron").ok() // with no crontab yet
	h.run(theirs, "crontab", "-").ok()
	h.clawtriage("setup", "cron").ok()
	t.Log(h.run("", "crontab", "-l").ok().stdout)

	cronTick(h, "the incident", func() bool {
		return slices.ContainsFunc(h.incidents(), func(i incident) bool { return i.RunID == failedRunID && i.State == "handed-off" })
	})

	listener, err := net.Listen("tcp", endpoint)
	must(t, err)
	alerts := make(chan string, 10)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		alerts <- string(body)
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	cronTick(h, "the alert", func() bool { return len(alerts) > 0 })
	if alert := <-alerts; !strings.Contains(alert, h.incidents()[0].ID) || len(alerts) > 0 {
		t.Errorf("want one alert that names the incident, got %s and %d more", alert, len(alerts))
	}

	h.clawtriage("setup", "--remove").ok()
	if left := h.run("", "crontab", "-l").ok().stdout; left != theirs {
		t.Errorf("the crontab is %q, want %q", left, theirs)
	}
}

func TestSetupFilesPassTheirParsers(t *testing.T) {
	for _, folder := range []string{"plain", "50% off", awkward + `\`} {
		h := newHome(t)
		program := h.path(folder + "/clawtriage")
		must(t, os.Mkdir(h.path(folder), 0o700))
		must(t, os.Symlink(binary, program))
		h.env = append(h.env, "CLAWTRIAGE_HOME="+h.path(folder), "XDG_RUNTIME_DIR="+h.dir)

		h.write("ours.service", h.run("", program, "setup", "systemd", "--print", "--repair").ok().stdout)
		if r := h.run("", "systemd-analyze", "--user", "verify", h.path("ours.service")).ok(); strings.Contains(r.stderr, "ours.service") {
			t.Error(r)
		}
		dump := h.run("", "SYSTEMD_LOG_LEVEL=debug", "systemd-analyze", "--user", "verify", h.path("ours.service")).ok()
		if !strings.Contains(dump.stdout, "Environment: CLAWTRIAGE_HOME="+h.path(folder)+"\n") {
			t.Errorf("systemd read another home: %s", dump.stdout)
		}

		var plist struct {
			ProgramArguments     []string
			EnvironmentVariables map[string]string
		}
		h.run(h.run("", program, "setup", "launchd", "--print", "--repair").ok().stdout,
			"python3", "-c", "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))").ok().decode(&plist)
		if !slices.Equal(plist.ProgramArguments, []string{program, "watch", "--repair"}) || plist.EnvironmentVariables["CLAWTRIAGE_HOME"] != h.path(folder) {
			t.Errorf("the plist says %+v", plist)
		}
	}
}

func TestSetupCheckAsksTheRealAgents(t *testing.T) {
	h := newHome(t) // Pi's key is in its config; the others' are only in the shell, or in no login
	var check struct {
		Findings []struct{ Name, Status, Detail string }
	}
	h.write(".npm-global/bin/crontab", "#!/bin/sh\nif [ \"$1\" = -l ]; then cat ~/tab; else cat >~/tab; fi\n")
	h.write("tab", "")
	must(t, os.Chmod(h.path(".npm-global/bin/crontab"), 0o700))
	h.clawtriage("setup", "cron", "--repair").ok() // only a repair needs an agent
	h.clawtriage("setup", "check", "--json").decode(&check)
	got := map[string]string{}
	for _, f := range check.Findings {
		got[f.Name] = f.Detail
	}
	for name, want := range map[string]string{"claude": "not logged in", "codex": "not logged in", "opencode": "not logged in", "pi": "logged in"} {
		if !strings.HasPrefix(got["agent "+name], want) {
			t.Errorf("%s: %q, want %s", name, got["agent "+name], want)
		}
	}
}

func TestProcessOneReapsAndForwards(t *testing.T) {
	h := newHome(t)
	if r := h.run("", "unshare", "--pid", "--fork", "--mount-proc", binary, "no-such-command"); r.exit != 1 {
		t.Errorf("want the command's exit code: %s", r)
	}
	container := h.command(t.Context(), "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", binary, "watch")
	must(t, container.Start())
	until(t, "the watcher", func() bool {
		locks, _ := filepath.Glob(h.path(".clawtriage/installations/*/watch.lock"))
		return len(locks) > 0
	})
	one := childrenOf(container.Process.Pid, 1)[0]
	h.run("", "nsenter", "--target", one, "--pid", "sh", "-c", "sleep 2 >/dev/null 2>&1 &").ok()
	if children := childrenOf(one, 1); len(children) != 2 {
		t.Fatalf("process 1 has the children %v, want the watcher and the orphan", children)
	}
	until(t, "the orphan to be reaped", func() bool { return len(childrenOf(one, 1)) == 1 })
	h.run("", "sh", "-c", "kill -TERM "+one).ok()
	must(t, container.Wait())
}
