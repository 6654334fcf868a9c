package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The files in testdata/shims are as npm's cmd-shim writes them.
func TestShims(t *testing.T) {
	t.Parallel()
	npm := func(name string) string { return string(must(os.ReadFile("testdata/shims/" + name + ".cmd"))) }
	for name, c := range map[string]struct {
		file, text, node string
		path, script     string // both "" if it must stay manual
	}{
		"script":            {"pi.cmd", npm("script"), "elsewhere", "elsewhere/node.exe", "node_modules/a/cli.js"},
		"Node beside it":    {"pi.BAT", npm("script"), ".", "node.exe", "node_modules/a/cli.js"},
		"native":            {"pi.cmd", npm("native"), "none", "node_modules/a/a.exe", ""},
		"no Node":           {"pi.cmd", npm("script"), "none", "", ""},
		"other interpreter": {"pi.cmd", npm("bun"), ".", "", ""},
		"flags for Node":    {"pi.cmd", npm("flags"), ".", "", ""},
		"added argument":    {"pi.cmd", `@node "%~dp0\node_modules\a\cli.js" --profile work %*`, ".", "", ""},
		"own variables":     {"pi.cmd", "@set ACCOUNT=work\r\n" + `@node "%~dp0\node_modules\a\cli.js" %*`, ".", "", ""},
		"nested wrapper":    {"pi.cmd", `"%dp0%\node_modules\a\cli.js" %*`, ".", "", ""},
		"PowerShell":        {"pi.ps1", "& node cli.js $args", ".", "", ""},
	} {
		dir := filepath.Join(t.TempDir(), "Zoë & $co")
		for file, text := range map[string]string{
			c.file: c.text, c.node + "/node.exe": "",
			"node_modules/a/cli.js": "", "node_modules/a/a.exe": "", "node_modules/a/bun.js": "", "node_modules/a/flag.js": "",
		} {
			must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
			must(0, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o700))
		}
		got, err := At(t.Context(), Pi, filepath.Join(dir, c.file), []string{pathOf(filepath.Join(dir, "elsewhere"))})
		want := Agent{Name: Pi, Path: filepath.Join(dir, c.path)}
		if c.script != "" {
			want.Script = filepath.Join(dir, c.script)
		}
		if c.path == "" && !errors.Is(err, errWrapper) || c.path != "" && (err != nil || got != want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestATurnStartsTheScript(t *testing.T) {
	t.Parallel()
	turn := turnOf(Pi)
	turn.Agent.Path, turn.Agent.Script = "node.exe", "cli.js"
	spec, _, err := turn.prepare()
	if err != nil || spec.Path != "node.exe" || !slices.Equal(spec.Args[:2], []string{"cli.js", "--print"}) {
		t.Errorf("got %s %q, %v", spec.Path, spec.Args, err)
	}
}
