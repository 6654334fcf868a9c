//go:build unix

package fake

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Turn is what a fake agent does in one run, in the order of the fields.
type Turn struct {
	Stubborn bool              // ignore requests to stop
	Children bool              // leave a setsid child and a double-forked one
	Suspend  bool              // stop itself alone, as Node's readline does on Ctrl-Z
	Chat     bool              // on a terminal: answer Ctrl-C, and wait for a typed line
	Block    bool              // wait for World.Release
	Flood    int               // print so many MiB on both stdout and stderr, then wait for the turn's "drained" file
	Fix      bool              // make the config valid
	Write    map[string]string // files, by path
	Run      [][]string        // commands, which must succeed
	Tools    []string          // shell commands, as tool calls: each runs only if the turn's guard allows it
	Capture  string            // the stream to print, from the agent package's testdata; default: tool
	Say      string            // replaces the stream's final reply
	Exit     int
}

// A Launch is what a fake agent was given, and the processes it then had.
type Launch struct {
	Agent       string
	Args        []string
	Env         osutil.Env
	Dir, Prompt string
	Terminal    bool
	Tree        []boot.Instance // the agent first
}

func (s Stage) TurnFile(n int, kind string) string { return s.Fake(fmt.Sprintf("turn-%d.%s", n, kind)) }

func fakeAgent(name string) {
	s := currentStage()
	if slices.Contains(os.Args, "--help") {
		fmt.Println(cmp.Or(Read(s.Fake("help")), "  --safe-mode  Start without customizations"))
		return
	}
	if slices.Contains(os.Args, "app-server") {
		fakeAppServer()
		return
	}
	s.witness()
	n := s.takeTurn()
	var script Turn
	must(0, json.Unmarshal([]byte(cmp.Or(Read(s.TurnFile(n, "script")), Read(s.Fake("other-turns")), "{}")), &script))
	if script.Stubborn {
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
	}
	l := Launch{
		Agent: name, Args: os.Args[1:], Env: os.Environ(), Dir: must(os.Getwd()),
		Tree: []boot.Instance{must(boot.Self())}, Terminal: term.IsTerminal(0) && term.IsTerminal(1),
	}
	allows := func(string, string) bool { return true }
	controlled := slices.Contains(os.Args, "--input-format")
	switch {
	case l.Terminal:
		l.Prompt = os.Args[len(os.Args)-1]
	case controlled:
		l.Prompt, allows = fakeControlChannel()
	default:
		l.Prompt, allows = string(must(io.ReadAll(os.Stdin))), fakeHooks()
	}
	if script.Children {
		l.Tree = append(l.Tree, detach(), detach("fork"))
	}
	WriteJSON(s.TurnFile(n, "launch"), l)
	if script.Suspend {
		must(0, syscall.Kill(os.Getpid(), syscall.SIGTSTP))
	}
	if script.Chat {
		chat()
	}
	if script.Block {
		s.idle(s.TurnFile(n, "release"))
	}
	if script.Flood > 0 {
		flood(script.Flood)
		Write(s.TurnFile(n, "flooded"), "")
		s.idle(s.TurnFile(n, "drained"))
	}
	if script.Fix {
		s.DropFromConfig(StaleKey)
		s.DropFromConfig(BadKey)
	}
	for path, text := range script.Write {
		Write(path, text)
	}
	for _, argv := range script.Run {
		must(exec.Command(argv[0], argv[1:]...).Output())
	}
	if l.Terminal {
		os.Exit(script.Exit)
	}
	stream := must(os.ReadFile(filepath.Join(s.Captures, "../../../agent/testdata", name, cmp.Or(script.Capture, "tool")+".jsonl")))
	if controlled { // the guard was not asked about the captured calls
		stream = regexp.MustCompile(capturedResult).ReplaceAll(stream, nil)
	}
	reply := must(json.Marshal(cmp.Or(script.Say, "All done.")))
	start, rest, _ := strings.Cut(strings.ReplaceAll(string(stream), `"All done."`, string(reply)), "\n")
	fmt.Println(start)
	record := fakeRollout(name, start)
	for i, command := range script.Tools {
		record("custom_tool_call")
		fakeToolCall(name, fmt.Sprint("call_", i), command, allows)
	}
	fmt.Print(rest)
	os.Exit(script.Exit)
}

// fakeRollout returns what Codex does after each request that ends in an item: it adds to its thread's file.
func fakeRollout(name, start string) (record func(item string)) {
	if name != "codex" {
		return func(string) {}
	}
	var started struct {
		Thread string `json:"thread_id"`
	}
	must(0, json.Unmarshal([]byte(start), &started))
	home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
	path := filepath.Join(home, "sessions/2026/01/02/rollout-2026-01-02T03-04-05-"+started.Thread+".jsonl")
	return func(item string) {
		requests := strings.Count(Read(path), "token_usage_record") + 1
		total := object{"input_tokens": 1000 * requests, "cached_input_tokens": 0, "output_tokens": 50 * requests}
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		appendJSON(path, object{"type": "response_item", "payload": object{"type": item}})
		appendJSON(path, object{"type": "token_usage_record", "payload": object{"thread_token_usage": total}})
	}
}

const capturedResult = `(?m)^.*"type": ?"tool_result".*\n`

type object = map[string]any

func printJSON(v any) { must(0, json.NewEncoder(os.Stdout).Encode(v)) }

func hookInput(id, command string) object {
	return object{"tool_use_id": id, "tool_name": "Bash", "tool_input": object{"command": command}, "cwd": must(os.Getwd())}
}

func fakeToolCall(name, id, command string, allows func(id, command string) bool) {
	message := func(role string, block object) {
		printJSON(object{"type": role, "message": object{"content": []object{block}}})
	}
	if name == "claude" {
		message("assistant", object{"type": "tool_use", "id": id, "name": "Bash", "input": object{"command": command}})
	}
	output, err := []byte("blocked"), errors.New("blocked")
	if allows(id, command) {
		item := object{"id": id, "type": "command_execution", "command": command}
		if name == "codex" {
			printJSON(object{"type": "item.started", "item": item})
			defer printJSON(object{"type": "item.completed", "item": item})
		}
		output, err = exec.Command("/bin/sh", "-c", command).CombinedOutput()
		item["aggregated_output"] = string(output)
	}
	if name == "claude" {
		message("user", object{"type": "tool_result", "tool_use_id": id, "content": string(output), "is_error": err != nil})
	}
}

// fakeControlChannel accepts the hook as Claude Code does, and reads the prompt.
func fakeControlChannel() (prompt string, allows func(id, command string) bool) {
	stdin := json.NewDecoder(os.Stdin)
	var line struct {
		ID      string `json:"request_id"`
		Message struct{ Content string }
	}
	must(0, stdin.Decode(&line))
	printJSON(object{"type": "control_response", "response": object{"subtype": "success", "request_id": line.ID}})
	must(0, stdin.Decode(&line))
	return line.Message.Content, func(id, command string) bool {
		printJSON(object{"type": "control_request", "request_id": id, "request": object{"subtype": "hook_callback", "input": hookInput(id, command)}})
		var answer json.RawMessage
		return stdin.Decode(&answer) == nil && !strings.Contains(string(answer), `"permissionDecision":"deny"`)
	}
}

const hookCommand = `hooks\.PreToolUse=.*?command='([^']*)'`

func hooksTrusted() bool {
	return strings.Contains(strings.Join(os.Args, " "), `trusted_hash="sha256:0"`)
}

// fakeHooks runs Codex's hook for the prompt. Like Codex, it skips one that is not trusted.
func fakeHooks() (allows func(id, command string) bool) {
	hook := regexp.MustCompile(hookCommand).FindStringSubmatch(strings.Join(os.Args, " "))
	run := func(input object) bool {
		if hook == nil || !hooksTrusted() {
			return true
		}
		cmd := exec.Command("/bin/sh", "-c", hook[1])
		cmd.Stdin = strings.NewReader(string(must(json.Marshal(input))))
		return cmd.Run() == nil
	}
	run(object{"hook_event_name": "UserPromptSubmit"})
	return func(id, command string) bool { return run(hookInput(id, command)) }
}

func fakeAppServer() {
	var hooks []object
	for _, event := range []string{"pre_tool_use", "user_prompt_submit"} {
		hooks = append(hooks, object{
			"key": "/<session-flags>/config.toml:" + event + ":0:0", "source": "sessionFlags", "enabled": true,
			"currentHash": "sha256:0", "trustStatus": map[bool]string{true: "trusted", false: "untrusted"}[hooksTrusted()],
		})
	}
	printJSON(object{"id": 2, "result": object{"data": []object{{"hooks": hooks}}}})
}

// flood prints more events than a log holds, and then a single line.
func flood(mib int) {
	for range 400 {
		printJSON(object{"type": "assistant", "message": object{"content": []object{{"type": "text", "text": strings.Repeat("and so on ", 400)}}}})
	}
	chunk, both := []byte(strings.Repeat("x", 1<<20)), io.MultiWriter(os.Stdout, os.Stderr)
	for range mib {
		must(both.Write(chunk))
	}
	must(fmt.Fprintln(both))
}

func chat() {
	keys := make(chan os.Signal, 1)
	signal.Notify(keys, syscall.SIGINT, syscall.SIGQUIT)
	go func() {
		for sig := range keys {
			fmt.Println("agent got", sig)
		}
	}()
	fmt.Println("agent listens")
	fmt.Println("agent read", must(bufio.NewReader(os.Stdin).ReadString('\n')))
}

// takeTurn numbers this run from 1, so that even simultaneous runs are each counted.
func (s Stage) takeTurn() int {
	for n := 1; ; n++ {
		if err := os.Mkdir(s.TurnFile(n, "taken"), 0o700); !errors.Is(err, fs.ErrExist) {
			return must(n, err)
		}
	}
}

// witness notes in "overlaps" that an earlier tree still has a process. A tree
// holds the lock for as long as any of its processes lives, since all inherit it.
func (s Stage) witness() {
	if !lockForLife(s.Fake("tree")) {
		Write(filepath.Join(s.Fake("overlaps"), fmt.Sprint(os.Getpid())), "")
	}
}

// idle waits for a file. It exits once the test is over, so that none of its processes outlives it.
func (s Stage) idle(until string) {
	for deadline := time.Now().Add(5 * time.Minute); !osutil.Exists(until); time.Sleep(20 * time.Millisecond) {
		if !osutil.Exists(s.Dir) || time.Now().After(deadline) {
			os.Exit(1)
		}
	}
}

// detach starts linger in a new session, and returns the process that stays.
func detach(args ...string) (stays boot.Instance) {
	cmd := exec.Command("linger", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	must(0, json.NewDecoder(out).Decode(&stays))
	return stays
}

// linger is a daemon that an agent left behind. Given an argument, it forks once more.
func linger() {
	if len(os.Args) > 1 {
		printJSON(detach())
		return
	}
	printJSON(must(boot.Self()))
	s := currentStage()
	s.idle(s.Fake("children-exit"))
}
