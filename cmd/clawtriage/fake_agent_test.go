//go:build unix

package main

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
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A turn is what a fake agent does in one run, in the order of the fields.
type turn struct {
	Stubborn bool              // ignore requests to stop
	Children bool              // leave a setsid child and a double-forked one
	Suspend  bool              // stop itself alone, as Node's readline does on Ctrl-Z
	Chat     bool              // on a terminal: answer Ctrl-C, and wait for a typed line
	Block    bool              // wait for world.release
	Fix      bool              // make the config valid
	Write    map[string]string // files, by path
	Run      [][]string        // commands, which must succeed
	Capture  string            // the stream to print, from the agent package's testdata; default: tool
	Say      string            // replaces the stream's final reply
	Exit     int
}

// A launch is what a fake agent was given, and the processes it then had.
type launch struct {
	Agent       string
	Args        []string
	Env         openclaw.Env
	Dir, Prompt string
	Terminal    bool
	Tree        []boot.Instance // the agent first
}

func (s stage) turnFile(n int, kind string) string { return s.fake(fmt.Sprintf("turn-%d.%s", n, kind)) }

func fakeAgent(name string) {
	s := currentStage()
	if slices.Contains(os.Args, "--help") {
		fmt.Println(cmp.Or(read(s.fake("help")), "  --safe-mode  Start without customizations"))
		return
	}
	n := s.takeTurn()
	var script turn
	must(0, json.Unmarshal([]byte(cmp.Or(read(s.turnFile(n, "script")), "{}")), &script))
	if script.Stubborn {
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
	}
	l := launch{
		Agent: name, Args: os.Args[1:], Env: os.Environ(), Dir: must(os.Getwd()),
		Tree: []boot.Instance{must(boot.Self())}, Terminal: term.IsTerminal(0) && term.IsTerminal(1),
	}
	if l.Terminal {
		l.Prompt = os.Args[len(os.Args)-1]
	} else {
		l.Prompt = string(must(io.ReadAll(os.Stdin)))
	}
	if script.Children {
		l.Tree = append(l.Tree, detach(), detach("fork"))
	}
	write(s.turnFile(n, "launch"), string(must(json.Marshal(l))))
	if script.Suspend {
		must(0, syscall.Kill(os.Getpid(), syscall.SIGTSTP))
	}
	if script.Chat {
		chat()
	}
	if script.Block {
		s.idle(s.turnFile(n, "release"))
	}
	if script.Fix {
		s.dropFromConfig(staleKey)
		s.dropFromConfig(badKey)
	}
	for path, text := range script.Write {
		write(path, text)
	}
	for _, argv := range script.Run {
		must(exec.Command(argv[0], argv[1:]...).Output())
	}
	if l.Terminal {
		os.Exit(script.Exit)
	}
	stream := must(os.ReadFile(filepath.Join(s.captures, "../../internal/agent/testdata", name, cmp.Or(script.Capture, "tool")+".jsonl")))
	reply := must(json.Marshal(cmp.Or(script.Say, "All done.")))
	fmt.Print(strings.ReplaceAll(string(stream), `"All done."`, string(reply)))
	os.Exit(script.Exit)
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
func (s stage) takeTurn() int {
	for n := 1; ; n++ {
		if err := os.Mkdir(s.turnFile(n, "taken"), 0o700); !errors.Is(err, fs.ErrExist) {
			return must(n, err)
		}
	}
}

// idle waits for a file. It exits once the test is over, so that none of its processes outlives it.
func (s stage) idle(until string) {
	for deadline := time.Now().Add(5 * patience); !exists(until); time.Sleep(poll) {
		if !exists(s.dir) || time.Now().After(deadline) {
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
		must(0, json.NewEncoder(os.Stdout).Encode(detach()))
		return
	}
	must(0, json.NewEncoder(os.Stdout).Encode(must(boot.Self())))
	s := currentStage()
	s.idle(s.fake("children-exit"))
}
