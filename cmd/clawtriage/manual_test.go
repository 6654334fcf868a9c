//go:build unix

package main

import (
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// manual maps the path of each page to its text.
func manual() map[string]string {
	pages := map[string]string{}
	for _, path := range append(e2etest.Must(filepath.Glob("../../docs/*.md")), "../../README.md") {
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

func TestDiagramsAreTheTables(t *testing.T) {
	page := e2etest.Read("../../docs/state-machines.md")
	for name, diagram := range machines() {
		if want := "```mermaid\n" + diagram + "```\n"; !strings.Contains(page, want) {
			t.Errorf("docs/state-machines.md needs this for the %s:\n%s", name, want)
		}
	}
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

func TestEveryCommandFlagAndKeyIsInTheManual(t *testing.T) {
	text := wholeManual()
	want := func(what, word string) {
		if !regexp.MustCompile("[`.{ |]" + regexp.QuoteMeta(word) + `\b`).MatchString(text) {
			t.Errorf("the manual lacks the %s %s", what, word)
		}
	}
	var commands func(*cobra.Command)
	commands = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && f.Name != "verbose" { // which is written -v
				want("flag", "--"+f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				want("command", sub.Name())
				commands(sub)
			}
		}
	}
	commands((&app{}).root())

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
				want("config key", name)
				keys(field.Type)
			}
		}
	}
	keys(reflect.TypeFor[config.Config]())
}
