package taskflags

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxTemplate = 256 << 10

var placeholder = lazyregexp.MustCompile(`\{\{\s*arg\s*\}\}`)

// A Template is a goal and its choices, saved in a file.
type Template struct {
	Name         string `json:"name"`
	Description  string `json:"description"`
	GoalTemplate string `json:"goalTemplate"`
	Defaults
	ScopePaths []string `json:"scopePaths,omitempty"`
	Path       string   `json:"path"`

	fault error
}

// TemplateDir is the folder that holds the templates.
func TemplateDir(h *home.Home) string { return h.Path("templates") }

// Templates lists the templates that can be used. The error names those that cannot.
func Templates(h *home.Home) (usable []Template, err error) {
	all, err := readTemplates(h)
	for _, t := range all {
		if err = errors.Join(err, t.fault); t.fault == nil {
			usable = append(usable, t)
		}
	}
	return usable, err
}

// findTemplate returns the template with that name, or in a file so named. The name is never used as a path.
func findTemplate(h *home.Home, name string) (Template, error) {
	all, err := readTemplates(h)
	if err != nil {
		return Template{}, err
	}
	var found []Template
	var faults error
	for _, t := range all {
		faults = errors.Join(faults, t.fault)
		if strings.EqualFold(name, t.Name) || strings.EqualFold(name, stem(t.Path)) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		err := fmt.Errorf("no template in %s is called %q; clawtriage auto templates lists them", TemplateDir(h), name)
		return Template{}, errors.Join(err, faults)
	case 1:
		return found[0], found[0].fault
	}
	return Template{}, fmt.Errorf("both %s and %s are called %q; rename one", found[0].Path, found[1].Path, name)
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func readTemplates(h *home.Home) (all []Template, err error) {
	entries, err := os.ReadDir(TemplateDir(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if ext := strings.ToLower(filepath.Ext(name)); strings.HasPrefix(name, ".") || (ext != ".yaml" && ext != ".yml") {
			continue
		}
		t := Template{Path: filepath.Join(TemplateDir(h), name)}
		if text, err := osutil.ReadText(t.Path, maxTemplate); err != nil {
			t.fault = err
		} else if err := t.decode(text); err != nil {
			t.fault = fmt.Errorf("template %s: %w", t.Path, err)
		}
		t.Name = cmp.Or(t.Name, stem(name))
		all = append(all, t)
	}
	return all, err
}

func (t *Template) decode(text []byte) error {
	var keys, more map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&keys); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w; it should be lines of key: value, with quotes around a value that starts with {{ or holds a colon", err)
	}
	if err := decoder.Decode(&more); len(more) > 0 || (err != nil && !errors.Is(err, io.EOF)) {
		return errors.New("it holds more than one document; give each template a file")
	}
	var autonomy, budget string
	fields := map[string]any{
		"name": &t.Name, "description": &t.Description, "goalTemplate": &t.GoalTemplate,
		"agent": &t.Agent, "autonomy": &autonomy, "maxCostUsd": &budget, "scopePaths": &t.ScopePaths,
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		node := keys[key]
		switch field, known := fields[key]; {
		case !known:
			names := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
			errs = append(errs, fmt.Errorf("line %d: unknown key %q; the keys are %s", node.Line, key, names))
		case node.Decode(field) == nil:
		case key == "scopePaths":
			errs = append(errs, fmt.Errorf("line %d: scopePaths must be a list of folders, such as [../docs]", node.Line))
		default:
			errs = append(errs, fmt.Errorf("line %d: %s must be text; put it in quotes", node.Line, key))
		}
	}
	err := errors.Join(errs...)
	if err == nil && strings.TrimSpace(t.GoalTemplate) == "" {
		err = errors.New("goalTemplate is missing")
	}
	if err == nil && autonomy != "" {
		t.Autonomy, err = parseAutonomy(autonomy)
	}
	if err == nil && budget != "" {
		t.MaxCostUSD = new(0.0)
		*t.MaxCostUSD, err = parseBudget(budget)
	}
	return err
}

// goal puts arg in each placeholder. What arg itself holds is only text.
func (t Template) goal(arg string) (string, error) {
	switch takes := placeholder.MatchString(t.GoalTemplate); {
	case takes && arg == "":
		return "", fmt.Errorf("the template %s needs an argument for its {{arg}}", t.Name)
	case !takes && arg != "":
		return "", fmt.Errorf("the template %s has no {{arg}}, so it takes no argument", t.Name)
	}
	return strings.TrimSpace(placeholder.ReplaceAllLiteralString(t.GoalTemplate, arg)), nil
}
