package trial

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// The arguments that make this binary a trial's child, and that child's confined one.
const childArg, confinedArg = "__trial", "__trial-confined"

// cannotConfine is the exit status of a child that has run nothing.
const cannotConfine = 125

// An order is one program to run on the copy.
type order struct {
	Argv []string
	// Env is added to the child's environment. It may hold a token, so it is not part of the order, which any user can read.
	Env osutil.Env `json:"-"`
	// ReadOnly are the user's folders. Writable is the trial's and Cache is npm's, which may lie within one.
	ReadOnly        []string
	Writable, Cache string
	Online          bool
	// Turn, if set, says that the program is a Gateway.
	Turn *turn
}

func (o order) resultPath() string { return filepath.Join(o.Writable, "result.json") }

// A result is how the program did.
type result struct {
	Fault    string
	TimedOut bool // the turn got no answer in time
	Health   []byte
}

// Main returns at once unless this process is a trial's child. The binary must call it first.
func Main() {
	if len(os.Args) != 3 || (os.Args[1] != childArg && os.Args[1] != confinedArg) {
		return
	}
	var o order
	err := json.Unmarshal([]byte(os.Args[2]), &o)
	switch {
	case err != nil:
	case os.Args[1] == confinedArg && confine(o) != nil:
		os.Exit(cannotConfine)
	case os.Args[1] == confinedArg:
		err = o.carryOut()
	default:
		err = o.carryOutConfined()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// carryOutConfined falls back on the dummies, and on a proxy that leads nowhere.
func (o order) carryOutConfined() error {
	if cmd := confinedCommand(o); cmd != nil {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Start(); err == nil {
			if err = cmd.Wait(); cmd.ProcessState.ExitCode() != cannotConfine {
				return err
			}
		}
	}
	if !o.Online {
		const nowhere = "http://127.0.0.1:9"
		for _, entry := range []string{"http_proxy=" + nowhere, "https_proxy=" + nowhere, "no_proxy=127.0.0.1"} {
			name, value, _ := strings.Cut(entry, "=")
			o.Env = append(o.Env, entry, strings.ToUpper(name)+"="+value)
		}
		o.Env = append(o.Env, "NODE_USE_ENV_PROXY=1")
	}
	return o.carryOut()
}

func (o order) carryOut() error {
	var r result
	var err error
	out := &complaints{}
	cmd := o.command(o.Argv)
	cmd.Stdout = io.MultiWriter(os.Stdout, out)
	cmd.Stderr = cmd.Stdout
	if o.Turn != nil {
		r, err = o.serve(cmd, out)
	} else if err = cmd.Run(); cmd.ProcessState != nil && err != nil {
		r.Fault, err = explain(out.lines(), err), nil
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(r)
	return errors.Join(err, os.WriteFile(o.resultPath(), text, 0o600))
}

func (o order) command(argv []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), o.Env...), waitDelay
	return cmd
}

// complaints keeps the end of what a program prints.
type complaints struct {
	mu   sync.Mutex
	text []byte
}

func (c *complaints) Write(p []byte) (int, error) {
	const kept = 1 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, p...)
	if len(c.text) > 2*kept {
		_, whole, _ := strings.Cut(string(c.text[len(c.text)-kept:]), "\n")
		c.text = []byte(whole)
	}
	return len(p), nil
}

// take returns what has been printed since the last call.
func (c *complaints) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := string(c.text)
	c.text = nil
	return text
}

// lines is take, without boxes and blank lines.
func (c *complaints) lines() []string {
	lines := strings.Split(c.take(), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Trim(line, " │├╯◇┌└─") == "" })
}

// isOffline reports an error of the closed network. Node gives a failed request as a TypeError.
func isOffline(line string) bool {
	return mentions(line, networkWords) || strings.Contains(line, "fetch failed")
}

var ownError = lazyregexp.MustCompile(`\b(Type|Reference|Syntax|Range)Error: `)

// explain quotes the first error in the program's own code, else the first of any kind, else the last lines.
// Those of the closed network come last, as most do no harm.
func explain(lines []string, how error) string {
	said := lines[max(0, len(lines)-6):]
	isAnyError := func(line string) bool { return strings.Contains(line, "Error: ") }
	isOtherError := func(line string) bool { return isAnyError(line) && !isOffline(line) }
	isOwnError := func(line string) bool { return ownError.MatchString(line) && !isOffline(line) }
	for _, fits := range []func(string) bool{isAnyError, isOtherError, isOwnError} {
		if i := slices.IndexFunc(lines, fits); i >= 0 {
			said = lines[i : i+1]
		}
	}
	return fmt.Sprintf("%s (%v)", cmp.Or(strings.Join(said, "\n"), "it printed nothing"), how)
}
