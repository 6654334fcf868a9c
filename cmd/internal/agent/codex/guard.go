package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// programEnv names this program, so that no path needs quoting for a shell.
	programEnv = "CLAWTRIAGE_GUARD_PROGRAM"
	hook       = `[{hooks=[{type="command",onFailure="block",command='"$` + programEnv + `" ` + agent.HookArg + ` || exit 2',` +
		`commandWindows='cmd /d /c "%` + programEnv + `%" ` + agent.HookArg + `'}]}]`
)

// hookArgs runs the hook before each tool call, and once for the prompt to show that it works.
var hookArgs = []string{
	"--config", "features.hooks=true", "--config", "hooks.PreToolUse=" + hook, "--config", "hooks.UserPromptSubmit=" + hook,
}

// guardOptions returns the options and variables that guard a turn.
func guardOptions(g *agent.Gate) (args, env []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, g.Unguarded(err.Error())
	}
	trust, err := trustSetting(g)
	if err != nil {
		return nil, nil, err
	}
	args = append(slices.Clone(hookArgs), "--config", trust)
	policy := g.Turn.Guard
	if policy.DryRun || !policy.Unsafe && !slices.Contains(policy.AllowedTools, "web_search") {
		args = append(args, "--config", `web_search="disabled"`) // the provider runs it, past any hook
	}
	switch {
	case g.Turn.Grant != nil:
	case policy.Unsafe && !policy.DryRun:
		args = append(args, "--sandbox", "danger-full-access", "--config", `approval_policy="never"`)
	default:
		args = append(args, workspace...)
		for _, dir := range g.Scope() {
			for _, dir := range append(gitFolders(dir), dir) {
				args = append(args, "--add-dir", dir)
			}
		}
	}
	g.PromptFirst = true
	address, err := g.Listen()
	return args, []string{address, programEnv + "=" + self}, err
}

// gitFolders lists where a commit in dir writes, which Codex's sandbox keeps read-only.
func gitFolders(dir string) []string {
	follow := func(dir, file, prefix string) string {
		data, err := os.ReadFile(filepath.Join(dir, file))
		path := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
		if err == nil && !filepath.IsAbs(path) {
			return filepath.Join(dir, path)
		}
		return path
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if own := filepath.Join(dir, ".git"); osutil.IsDir(filepath.Join(own, "objects")) {
			return []string{own}
		}
		if linked := follow(dir, ".git", "gitdir:"); osutil.IsDir(linked) { // a worktree or a submodule
			return slices.DeleteFunc([]string{linked, follow(linked, "commondir", "")}, func(d string) bool { return !osutil.IsDir(d) })
		}
	}
	return nil
}

// trusts remembers the setting that trusts the hooks, until Codex is replaced or given another home.
var trusts sync.Map

// trustSetting returns the setting under which Codex says that it will run the
// hooks. It skips an untrusted hook without a word.
func trustSetting(g *agent.Gate) (string, error) {
	t := g.Turn
	key := [...]string{t.Agent.Path, osutil.Stamp(t.Agent.Path, t.Agent.Script), t.Env.Get("HOME"), t.Env.Get("CODEX_HOME")}
	g.OnClose(func() {
		if !g.Loaded() {
			trusts.Delete(key)
		}
	})
	if trust, ok := trusts.Load(key); ok {
		return fmt.Sprint(trust), nil
	}
	hooks, err := listHooks(g)
	if err != nil {
		return "", err
	}
	var states []string
	for _, h := range hooks {
		states = append(states, fmt.Sprintf("%q={trusted_hash=%q,enabled=true}", h.Key, h.CurrentHash))
	}
	trust := "hooks.state={" + strings.Join(states, ",") + "}"
	if hooks, err = listHooks(g, "--config", trust); err != nil {
		return "", err
	}
	if slices.ContainsFunc(hooks, func(h listedHook) bool { return !h.Enabled || h.TrustStatus != "trusted" }) {
		return "", g.Unguarded("it would not trust the hook")
	}
	trusts.Store(key, trust)
	return trust, nil
}

type listedHook struct {
	Key, CurrentHash, TrustStatus, Source string
	Enabled                               bool
}

// listHooks asks Codex's app server about our two hooks.
func listHooks(g *agent.Gate, args ...string) ([]listedHook, error) {
	ctx, cancel := context.WithTimeout(g.Starting, g.LoadTimeout())
	defer cancel()
	input := wire.NewFeed()
	defer input.Close()
	input.Send([]byte(`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"clawtriage","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{}}
`))
	var ours []listedHook
	answered, stderr := false, keeper.Tail{Max: agent.MaxTail}
	stdout := wire.Lines{Max: wire.MaxLine, Each: func(line []byte) {
		var reply struct {
			ID     int
			Result struct {
				Data []struct{ Hooks []listedHook }
			}
		}
		if json.Unmarshal(line, &reply) != nil || reply.ID != 2 {
			return
		}
		for _, folder := range reply.Result.Data {
			ours = slices.DeleteFunc(folder.Hooks, func(h listedHook) bool { return h.Source != "sessionFlags" })
		}
		answered = true
		input.Close()
		cancel()
	}}
	t := g.Turn
	_, err := keeper.Run(ctx, nil, keeper.Spec{
		Path: t.Agent.Path, Args: t.Agent.Args(slices.Concat([]string{"app-server"}, hookArgs, args)...), Env: t.Env, Dir: t.Dir,
		Stdin: input, Stdout: &stdout, Stderr: &stderr, Grace: time.Second,
	})
	switch {
	case err != nil || g.Starting.Err() != nil:
		return nil, errors.Join(err, g.Starting.Err())
	case !answered:
		said := agent.AsEvidence(agent.LastLines(&stderr, t.Redactor))
		return nil, g.Unguarded(strings.TrimSuffix("it did not list its hooks: "+said, ": "))
	case len(ours) != 2:
		return nil, g.Unguarded("it does not take hooks from the command line: update it, or ask whoever manages its settings")
	}
	return ours, nil
}
