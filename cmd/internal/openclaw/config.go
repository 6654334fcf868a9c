package openclaw

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// OpenClaw's own limits on includes.
const (
	maxConfigFile   = 2 << 20
	maxIncludeDepth = 10
)

// A Config is OpenClaw's config as far as it can be read. A config that
// OpenClaw would call invalid still yields its valid parts.
type Config struct {
	// Err is why the file or one of its includes could not be read.
	Err error

	known    knownSettings
	includes []ConfigFile
	drafts   map[string][]byte // stand in for files
	tree     any               // includes merged, variables expanded
	texts    []string          // the config, its includes and the .env files, as written
	dotenv   map[string]string // from .env files and the config's env section
	env      osutil.Env
	service  osutil.Env // the Gateway's own, which cron does not share
}

// Config reads the installation's config. A missing file is an empty config.
func (in *Installation) Config() *Config { return in.config() }

// Decode stores the config in v, skipping values of the wrong type.
func (c *Config) Decode(v any) {
	if data, err := json.Marshal(c.tree); err == nil {
		_ = json.Unmarshal(data, v) // on a mistyped value it still fills in the rest
	}
}

// Flat returns a copy of the config as one object, its includes merged and its variables expanded.
func (c *Config) Flat() map[string]any {
	flat := map[string]any{}
	c.Decode(&flat)
	if flat == nil {
		return map[string]any{}
	}
	return flat
}

// Environment is ours, with the variables that only the Gateway has.
func (c *Config) Environment() osutil.Env {
	var env osutil.Env
	for name, value := range c.dotenv {
		env = append(env, name+"="+value)
	}
	return slices.Concat(env, c.service, c.env)
}

// Variable returns a variable as OpenClaw would see it, run from here or as its service.
func (c *Config) Variable(name string) string {
	return cmp.Or(c.env.Get(name), c.service.Get(name), c.dotenv[name])
}

// Values lists each value that a variable has, as the Gateway's may not be ours.
func (c *Config) Values(name string) []string {
	return []string{c.env.Get(name), c.service.Get(name), c.dotenv[name]}
}

func (in *Installation) readConfig() *Config {
	c := &Config{env: in.Env, dotenv: map[string]string{}, drafts: in.drafts}
	if s := in.Service(); s != nil {
		c.service = s.Env
	}
	if osutil.Exists(in.ConfigPath) || in.drafts[in.ConfigPath] != nil {
		c.tree = c.load(ConfigFile{Path: in.ConfigPath}, in.includeRoots(), nil)
	}

	// Weakest first.
	if top, ok := c.tree.(map[string]any); ok {
		section, _ := top["env"].(map[string]any)
		vars, _ := section["vars"].(map[string]any)
		for _, group := range []map[string]any{section, vars} {
			for name, value := range group {
				if text, ok := value.(string); ok {
					c.dotenv[name] = text
				}
			}
		}
	}
	for _, path := range in.EnvFiles() {
		c.loadDotenv(path)
	}

	c.tree = c.expand(c.tree)
	c.Decode(&c.known)
	return c
}

func (c *Config) loadDotenv(path string) {
	text, err := osutil.ReadText(path, maxConfigFile)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			c.Err = errors.Join(c.Err, err)
		}
		return
	}
	c.texts = append(c.texts, string(text))
	maps.Copy(c.dotenv, osutil.ParseDotenv(string(text)))
}

// A ConfigFile is the config, or a file that it includes.
type ConfigFile struct {
	Path  string
	Under []string // the key whose value it holds
}

// load parses a file and merges its includes. chain lists the files that led to it.
func (c *Config) load(file ConfigFile, roots, chain []string) any {
	var tree any
	var err error
	path := file.Path
	text, isDraft := c.drafts[path]
	if !isDraft {
		text, err = osutil.ReadText(path, maxConfigFile)
	}
	if err == nil {
		c.texts = append(c.texts, string(text))
		if tree, err = json5.Parse(text); err != nil {
			err = fmt.Errorf("parse %s: %w", path, err)
		}
	}
	if err != nil {
		c.Err = errors.Join(c.Err, err)
		return nil
	}
	return c.include(tree, file.Under, roots, append(slices.Clip(chain), path))
}

func (c *Config) include(node any, under, roots, chain []string) any {
	switch node := node.(type) {
	case []any:
		for i, child := range node {
			node[i] = c.include(child, append(slices.Clip(under), strconv.Itoa(i)), roots, chain)
		}
	case map[string]any:
		named, has := node["$include"]
		delete(node, "$include")
		for key, child := range node {
			node[key] = c.include(child, append(slices.Clip(under), key), roots, chain)
		}
		if !has {
			return node
		}
		list, ok := named.([]any)
		if !ok {
			list = []any{named}
		}
		var merged any
		for _, entry := range list {
			if path, err := includePath(fmt.Sprint(entry), roots, chain); err != nil {
				c.Err = errors.Join(c.Err, err)
			} else {
				file := ConfigFile{path, under}
				if !slices.ContainsFunc(c.includes, func(known ConfigFile) bool { return known.Path == path }) {
					c.includes = append(c.includes, file)
				}
				merged = merge(merged, c.load(file, roots, chain))
			}
		}
		if len(node) == 0 {
			return merged
		}
		return merge(merged, node)
	}
	return node
}

func includePath(name string, roots, chain []string) (string, error) {
	from := chain[len(chain)-1]
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(from), path)
	}
	switch {
	case slices.Contains(chain, path):
		return "", fmt.Errorf("%s: $include of %q is circular", from, name)
	case len(chain) > maxIncludeDepth:
		return "", fmt.Errorf("%s: includes nest more than %d deep", from, maxIncludeDepth)
	case !slices.ContainsFunc(roots, func(root string) bool { return Within(root, path) }):
		return "", fmt.Errorf("%s: $include of %q leaves the config folder", from, name)
	}
	return path, nil
}

// Within reports whether path is root or lies under it, symlinks resolved.
func Within(root, path string) bool {
	rel, err := filepath.Rel(osutil.Resolve(root), osutil.Resolve(path))
	return root != "" && err == nil && filepath.IsLocal(rel)
}

// merge lays over on base: objects merge deeply, arrays append, anything else replaces.
func merge(base, over any) any {
	switch over := over.(type) {
	case nil:
		return base
	case []any:
		if list, ok := base.([]any); ok {
			return append(list, over...)
		}
	case map[string]any:
		if object, ok := base.(map[string]any); ok {
			for key, value := range over {
				object[key] = merge(object[key], value)
			}
			return object
		}
	}
	return over
}

var variableReference = lazyregexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*\}`)

// expand replaces ${NAME} in every string. A missing variable stays as written.
func (c *Config) expand(node any) any {
	switch node := node.(type) {
	case string:
		return variableReference.ReplaceAllStringFunc(node, func(ref string) string {
			if strings.HasPrefix(ref, "$$") {
				return ref[1:]
			}
			return cmp.Or(c.Variable(ref[2:len(ref)-1]), ref)
		})
	case float64:
		if math.IsInf(node, 0) || math.IsNaN(node) {
			return nil // valid JSON5, but Decode goes through JSON
		}
	case []any:
		for i, child := range node {
			node[i] = c.expand(child)
		}
	case map[string]any:
		for key, child := range node {
			node[key] = c.expand(child)
		}
	}
	return node
}
