package agent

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

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

const (
	// programEnv names this program, so that no path needs quoting for a shell.
	programEnv = "CLAWTRIAGE_GUARD_PROGRAM"
	codexHook  = `[{hooks=[{type="command",onFailure="block",command='"$` + programEnv + `" ` + hookArg + ` || exit 2',` +
		`commandWindows='cmd /d /c "%` + programEnv + `%" ` + hookArg + `'}]}]`
)

// codexHooks runs the hook before each tool call, and once for the prompt to show that it works.
var codexHooks = []string{
	"--config", "features.hooks=true", "--config", "hooks.PreToolUse=" + codexHook, "--config", "hooks.UserPromptSubmit=" + codexHook,
}

// guardCodex returns the options and variables that guard a turn.
func guardCodex(g *gate) (args, env []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, g.unguarded(err.Error())
	}
	trust, err := codexTrust(g)
	if err != nil {
		return nil, nil, err
	}
	args = append(slices.Clone(codexHooks), "--config", trust)
	policy := g.turn.Guard
	if policy.DryRun || !policy.Unsafe && !slices.Contains(policy.AllowedTools, "web_search") {
		args = append(args, "--config", `web_search="disabled"`) // the provider runs it, past any hook
	}
	switch {
	case g.turn.Grant != nil:
	case policy.Unsafe && !policy.DryRun:
		args = append(args, "--sandbox", "danger-full-access", "--config", `approval_policy="never"`)
	default:
		args = append(args, codexWorkspace...)
		for _, dir := range g.scope() {
			for _, dir := range append(gitFolders(dir), dir) {
				args = append(args, "--add-dir", dir)
			}
		}
	}
	g.promptFirst = true
	address, err := g.listen()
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
		if own := filepath.Join(dir, ".git"); isDir(filepath.Join(own, "objects")) {
			return []string{own}
		}
		if linked := follow(dir, ".git", "gitdir:"); isDir(linked) { // a worktree or a submodule
			return slices.DeleteFunc([]string{linked, follow(linked, "commondir", "")}, func(d string) bool { return !isDir(d) })
		}
	}
	return nil
}

// codexTrusts remembers the setting that trusts the hooks, by trustKey.
var codexTrusts sync.Map

// A trustKey changes when Codex is replaced or given another home.
type trustKey struct {
	path, home, codexHome string
	size, changed         int64
}

// codexTrust returns the setting under which Codex says that it will run the
// hooks. It skips an untrusted hook without a word.
func codexTrust(g *gate) (string, error) {
	t := g.turn
	key := trustKey{path: t.Agent.Path, home: envValue(t.Env, "HOME"), codexHome: envValue(t.Env, "CODEX_HOME")}
	for _, path := range []string{t.Agent.Path, t.Agent.Script} {
		if info, err := os.Stat(path); err == nil {
			key.size, key.changed = info.Size(), info.ModTime().UnixNano()
		}
	}
	g.cleanup = append(g.cleanup, func() {
		if !g.loaded.Load() {
			codexTrusts.Delete(key)
		}
	})
	if trust, ok := codexTrusts.Load(key); ok {
		return fmt.Sprint(trust), nil
	}
	hooks, err := listCodexHooks(g)
	if err != nil {
		return "", err
	}
	var states []string
	for _, h := range hooks {
		states = append(states, fmt.Sprintf("%q={trusted_hash=%q,enabled=true}", h.Key, h.CurrentHash))
	}
	trust := "hooks.state={" + strings.Join(states, ",") + "}"
	if hooks, err = listCodexHooks(g, "--config", trust); err != nil {
		return "", err
	}
	if slices.ContainsFunc(hooks, func(h listedHook) bool { return !h.Enabled || h.TrustStatus != "trusted" }) {
		return "", g.unguarded("it would not trust the hook")
	}
	codexTrusts.Store(key, trust)
	return trust, nil
}

type listedHook struct {
	Key, CurrentHash, TrustStatus, Source string
	Enabled                               bool
}

// listCodexHooks asks Codex's app server about our two hooks.
func listCodexHooks(g *gate, args ...string) ([]listedHook, error) {
	ctx, cancel := context.WithTimeout(g.starting, g.loadTimeout())
	defer cancel()
	input := newFeed()
	defer input.close()
	input.send([]byte(`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"clawtriage","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{}}
`))
	var ours []listedHook
	answered, stderr := false, keeper.Tail{Max: maxTail}
	stdout := lines{max: maxLine, each: func(line []byte) {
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
		input.close()
		cancel()
	}}
	t := g.turn
	_, err := keeper.Run(ctx, nil, keeper.Spec{
		Path: t.Agent.Path, Args: t.Agent.Args(slices.Concat([]string{"app-server"}, codexHooks, args)...), Env: t.Env, Dir: g.dir,
		Stdin: input, Stdout: &stdout, Stderr: &stderr, Grace: time.Second,
	})
	switch {
	case err != nil || g.starting.Err() != nil:
		return nil, errors.Join(err, g.starting.Err())
	case !answered:
		return nil, g.unguarded(strings.TrimSuffix("it did not list its hooks: "+evidence(excerpt(&stderr, t.Redactor)), ": "))
	case len(ours) != 2:
		return nil, g.unguarded("it does not take hooks from the command line: update it, or ask whoever manages its settings")
	}
	return ours, nil
}
