package agent

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A ToolUse is a call that an agent is about to make, as the hooks of Claude
// Code and Codex describe one. With no Tool, it says that the guard has loaded.
type ToolUse struct {
	ID    string          `json:"tool_use_id"`
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input,omitempty"`
	Cwd   string          `json:"cwd"`
}

// ToolKind says what a tool does, by the names that the agents use.
func ToolKind(tool string) guard.Kind {
	switch strings.ToLower(tool) {
	case "read", "view_image":
		return guard.Read
	case "grep", "glob", "find", "ls", "list", "toolsearch":
		return guard.Search
	case "edit", "multiedit", "write", "notebookedit", "apply_patch":
		return guard.Edit
	case "todowrite", "todoread", "update_plan", "taskcreate", "taskupdate", "tasklist", "taskget":
		return guard.Todo
	case "bash", "shell", "powershell":
		return guard.Shell
	}
	return guard.Other
}

var patchedFile = lazyregexp.MustCompile(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$`)

// PatchedFiles lists the files that an apply_patch patch names.
func PatchedFiles(patch string) (paths []string) {
	for _, m := range patchedFile.FindAllStringSubmatch(patch, -1) {
		paths = append(paths, strings.TrimSpace(m[1]))
	}
	return paths
}

// DecideUse is Decide for a call as a hook describes it.
func (g *Gate) DecideUse(u ToolUse) Decision {
	var in struct {
		ToolInput
		Notebook string `json:"notebook_path"`
		Patch    string `json:"patchText"`
		Workdir  string `json:"workdir"`
	}
	wire.Parse(u.Input, &in)
	c := guard.Call{Tool: u.Tool, Kind: ToolKind(u.Tool), Cwd: in.Workdir}
	if !filepath.IsAbs(c.Cwd) {
		c.Cwd = filepath.Join(u.Cwd, in.Workdir)
	}
	if u.Tool == "apply_patch" {
		c.Paths = PatchedFiles(cmp.Or(in.Patch, in.Command))
		return g.Decide(u.ID, c)
	}
	c.Command = in.Command
	for _, path := range []string{in.Path, in.SnakePath, in.CamelPath, in.Notebook} {
		if path != "" {
			c.Paths = append(c.Paths, g.expandPath(path))
		}
	}
	return g.Decide(u.ID, c)
}

// expandPath spells a path as the agent's file tools will read it.
func (g *Gate) expandPath(path string) string {
	if g.Turn.Agent.Name == Pi {
		path = strings.TrimPrefix(path, "@")
		if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
			return u.Path
		}
	}
	home := cmp.Or(g.Turn.Env.Get("HOME"), g.Turn.Env.Get("USERPROFILE"))
	if home != "" && strings.HasPrefix(path+"/", "~/") {
		return home + path[1:]
	}
	return path
}
