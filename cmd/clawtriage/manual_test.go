//go:build unix

package main

import (
	"errors"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// manual maps the path of each page to its text.
func manual() map[string]string {
	pages := map[string]string{}
	for _, path := range append(e2etest.Must(filepath.Glob("../../docs/*/*.md")), "../../README.md") {
		pages[path] = e2etest.Read(path)
	}
	return pages
}

func wholeManual() (text string) {
	for _, page := range manual() {
		text += page
	}
	return text
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, text := range manual() {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			found := m[2] == "" && e2etest.Exists(target)
			for _, h := range heading.FindAllStringSubmatch(e2etest.Read(target), -1) {
				found = found || m[2] == "#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", path, m[0])
			}
		}
	}
}

// wantValid requires a line that the command which it names would accept. It runs nothing.
func wantValid(t *testing.T, line string) *cobra.Command {
	t.Helper()
	words := e2etest.Must(shell.Fields(line, func(string) string { return "" }))
	cmd, args, err := newApp().root().Find(words[1:])
	if err == nil {
		err = errors.Join(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()))
	}
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
	return cmd
}

func TestEveryCommandHasAnExampleAndAGroup(t *testing.T) {
	all := visibleCommands(newApp().root())
	for _, cmd := range all {
		if cmd.Example == "" || (!cmd.Parent().HasParent() && cmd.GroupID == "") {
			t.Errorf("%s lacks an example or a group", cmd.CommandPath())
		} else if named := wantValid(t, cmd.Example); !strings.HasPrefix(named.CommandPath(), cmd.CommandPath()) {
			t.Errorf("the example of %s runs %s", cmd.CommandPath(), named.CommandPath())
		}
	}
	if len(all) != len(examples) {
		t.Errorf("there are %d commands and %d examples", len(all), len(examples))
	}
}

func TestCommandsInTheManualAreValid(t *testing.T) {
	lines := regexp.MustCompile("(?m)(?:^|\\| |\\$ |`)(clawtriage [a-z][^#`<>|\n]*)")
	code := regexp.MustCompile("(?s)```(?:sh|console)\n.*?```|`clawtriage [^`]*`")
	found := lines.FindAllStringSubmatch(strings.Join(code.FindAllString(wholeManual(), -1), "\n"), -1)
	for _, m := range found {
		wantValid(t, m[1])
	}
	if len(found) < 30 {
		t.Errorf("only %d commands were found", len(found))
	}
}

// The reference lists a section such as notify.telegram as one key, so its own keys need words too.
func TestEveryKeyIsInTheManual(t *testing.T) {
	text := wholeManual()
	var keys func(reflect.Type)
	keys = func(section reflect.Type) {
		for section.Kind() == reflect.Pointer || section.Kind() == reflect.Map {
			section = section.Elem()
		}
		if section.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(section) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				if !regexp.MustCompile("[`.{ ]" + name + `\b`).MatchString(text) {
					t.Errorf("the manual lacks the config key %s", name)
				}
				keys(field.Type)
			}
		}
	}
	keys(reflect.TypeFor[config.Config]())
}
