package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// errWrapper means that an agent could be started only through a shell, which
// would act on the text in its arguments.
var errWrapper = errors.New("it can only be started by hand")

// shimCall matches the line of an npm shim that runs its entry point, with Node
// or by itself, and adds no argument. A hand-written wrapper lacks its dp0.
var shimCall = lazyregexp.MustCompile(`(?m)(?:^|& )("%_prog%")? *"%dp0%\\([^"%\r\n]+)" +%\*\s*\z`)

// shimInterpreter matches where an npm shim names what runs its entry point.
var shimInterpreter = lazyregexp.MustCompile(`(?i)SET "_prog=([^"%]+)"`)

// Unshim replaces a Windows batch shim by the program it runs.
func (a Agent) Unshim(env []string) (Agent, error) {
	switch strings.ToLower(filepath.Ext(a.Path)) {
	case ".cmd", ".bat", ".ps1", ".vbs", ".js":
	default:
		return a, nil
	}
	manual := func(why string) (Agent, error) { return Agent{}, fmt.Errorf("%s %s, so %w", a.Path, why, errWrapper) }
	text, err := osutil.ReadText(a.Path, 16<<10)
	call := shimCall.FindSubmatch(text)
	if other := shimInterpreter.FindSubmatch(text); err != nil || call == nil || other != nil && string(other[1]) != "node" {
		return manual("is not an npm shim")
	}
	dir := filepath.Dir(a.Path)
	entry := filepath.Join(dir, strings.ReplaceAll(string(call[2]), `\`, "/"))
	if _, err := os.Stat(entry); err != nil {
		return Agent{}, fmt.Errorf("the entry point of %s is unusable, so reinstall the agent: %w", a.Path, err)
	}
	if len(call[1]) == 0 {
		if !strings.EqualFold(filepath.Ext(entry), ".exe") {
			return manual("runs another wrapper")
		}
		return Agent{Name: a.Name, Path: entry}, nil
	}
	node := cmp.Or(Locate("node.exe", []string{"PATH=" + dir}), Locate("node.exe", env))
	if node == "" {
		return manual("needs node.exe, which is not on PATH")
	}
	return Agent{Name: a.Name, Path: node, Script: entry}, nil
}
