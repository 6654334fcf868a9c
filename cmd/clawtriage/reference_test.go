//go:build unix

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

var writeReference = flag.Bool("write-reference", false, "rewrite the generated parts of the manual")

func TestReferenceIsGeneratedFromTheCode(t *testing.T) {
	const begin, end = "<!-- generated -->\n", "<!-- end -->\n"
	settings := "| Key | Default | Meaning |\n|---|---|---|\n" + settingRows(t, "", reflect.ValueOf(e2etest.Must(config.Read(""))))
	for name, want := range map[string]string{
		"reference/commands.md":       commandLists() + flagLists(),
		"reference/config.md":         settings,
		"internals/state-machines.md": diagrams(),
	} {
		path := "../../docs/" + name
		before, rest, _ := strings.Cut(e2etest.Read(path), begin)
		got, after, _ := strings.Cut(rest, end)
		if *writeReference {
			e2etest.Write(path, before+begin+want+end+after)
		} else if got != want {
			t.Errorf("%s is out of date: run go test ./cmd/clawtriage -run Reference -write-reference", name)
		}
	}
}

func diagrams() (text string) {
	for _, name := range slices.Sorted(maps.Keys(machines())) {
		text += fmt.Sprintf("\n## `%s`\n\n```mermaid\n%s```\n", name, machines()[name])
	}
	return text
}

func visibleCommands(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			all = append(append(all, cmd), visibleCommands(cmd)...)
		}
	}
	return all
}

func commandLists() (text string) {
	var title string
	for _, cmd := range visibleCommands(newApp().root()) {
		if !cmd.Parent().HasParent() && cmd.GroupID != title {
			title = cmd.GroupID
			text += "\n## " + title + "\n\n"
		}
		use := strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "clawtriage ")
		text += fmt.Sprintf("- `%s`: %s\n", use, cmd.Short)
	}
	return text
}

// flagLists gives each flag once, under the commands that share it. A subcommand's parent stands for it.
func flagLists() string {
	root := newApp().root()
	var lines []string
	owners := map[string][]string{}
	for _, cmd := range append([]*cobra.Command{root}, visibleCommands(root)...) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			if f.NoOptDefVal != "" {
				value = ""
			}
			line := fmt.Sprintf("- `%s`: %s\n", strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value)), usage)
			name := strings.TrimPrefix(cmd.CommandPath(), "clawtriage ")
			if parent, _, _ := strings.Cut(name, " "); f.Hidden || slices.Contains(owners[line], parent) {
				return
			}
			if owners[line] = append(owners[line], name); len(owners[line]) == 1 {
				lines = append(lines, line)
			}
		})
	}
	var headings []string
	lists := map[string]string{}
	for _, line := range lines {
		heading := "\n`" + strings.Join(owners[line], "`, `") + "`:\n\n"
		if lists[heading] == "" {
			headings = append(headings, heading)
		}
		lists[heading] += line
	}
	text := "\n## Flags\n"
	for _, heading := range headings {
		text += strings.Replace(heading, "`clawtriage`", "Every command", 1) + lists[heading]
	}
	return text + "\n"
}

// settingRows has a row for each field with a help tag, and looks into the others.
func settingRows(t *testing.T, prefix string, section reflect.Value) (rows string) {
	for _, field := range reflect.VisibleFields(section.Type()) {
		name, help := field.Tag.Get("json"), field.Tag.Get("help")
		value := section.FieldByIndex(field.Index)
		switch {
		case name == "":
		case help != "":
			var preset []byte
			if kind := value.Kind(); kind == reflect.Bool || (!value.IsZero() && kind != reflect.Struct) {
				preset = e2etest.Must(json.Marshal(value.Interface()))
			}
			rows += fmt.Sprintf("| `%s` | %s | %s |\n", prefix+name, preset, help)
		case value.Kind() == reflect.Struct:
			rows += settingRows(t, prefix+name+".", value)
		default:
			t.Errorf("the config key %s has no help tag", prefix+name)
		}
	}
	return rows
}
