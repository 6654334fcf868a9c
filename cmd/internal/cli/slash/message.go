// Package slash reads the slash commands that the OpenClaw plugin forwards, and words their replies.
package slash

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const (
	messageVersion = 1
	maxMessage     = 64 << 10
	// maxArgs is below the 4,096 UTF-16 units at which OpenClaw silently cuts a command, and any flag at its end.
	maxArgs = 4000
)

// A Message is one slash command, as the plugin sends it.
type Message struct {
	Version int    `json:"version"`
	Command string `json:"command"`
	Args    string `json:"args"`
	Channel string `json:"channel"`
	Sender  string `json:"senderId"`
	To      string `json:"to"`
	Agent   string `json:"agentId"`
	Owner   bool   `json:"senderIsOwner"`
}

// Read decodes the plugin's message.
func Read(r io.Reader) (m Message, err error) {
	if err = json.NewDecoder(io.LimitReader(r, maxMessage)).Decode(&m); err == nil && m.Version != messageVersion {
		err = fmt.Errorf("it has version %d, not %d", m.Version, messageVersion)
	}
	if err != nil {
		return m, fmt.Errorf("cannot read the plugin's message: %w", err)
	}
	return m, nil
}

// Admit refuses a command that OpenClaw may have cut short, or whose sender is not
// an owner according to both the Gateway and OpenClaw's config.
func (m Message) Admit(in *openclaw.Installation) error {
	switch {
	case !m.Owner || !in.Config().IsOwner(m.Channel, m.Sender):
		return fmt.Errorf("only an owner may use this command, "+
			"and OpenClaw's commands.ownerAllowFrom does not make %s:%s one", m.Channel, m.Sender)
	case len(utf16.Encode([]rune(m.Args))) > maxArgs:
		return fmt.Errorf("the command is over %d characters; put the detail in a file, and name the file", maxArgs)
	}
	return nil
}

// Workspace is the folder of the OpenClaw agent that received the message.
func (m Message) Workspace(in *openclaw.Installation) string {
	type entry struct {
		ID, Workspace string
		Default       bool
	}
	var config struct {
		Agents struct {
			Ownership string
			Defaults  struct{ Workspace string }
			Entries   map[string]entry
			List      []entry // the older form
		}
	}
	in.Config().Decode(&config)
	agents := config.Agents.List
	if config.Agents.Entries != nil {
		agents = nil
		for id, e := range config.Agents.Entries {
			e.ID = id
			agents = append(agents, e)
		}
	}
	base := osutil.Absolute(cmp.Or(in.Env.Get("OPENCLAW_HOME"), in.Home), in.Home)
	resolve := func(path string) string { return osutil.Absolute(strings.TrimSpace(path), base) }
	id := strings.ToLower(cmp.Or(m.Agent, "main"))
	var own entry
	if i := slices.IndexFunc(agents, func(e entry) bool { return strings.EqualFold(e.ID, id) }); i >= 0 {
		own = agents[i]
	}
	switch shared := resolve(config.Agents.Defaults.Workspace); {
	case resolve(own.Workspace) != "":
		return resolve(own.Workspace)
	case len(agents) <= 1, own.Default && config.Agents.Ownership != "explicit":
		return cmp.Or(shared, in.Workspace)
	case shared != "":
		return filepath.Join(shared, id)
	}
	return filepath.Join(in.StateDir, "workspace-"+id)
}

// Refusal says that chat may not use something, and which key of the chat section would allow it.
func Refusal(what, key string) error {
	return fmt.Errorf("%s is refused from chat; to allow it, set chat.%s in clawtriage's config", what, key)
}

// Vet refuses a task that uses a flag which chat may not use. It judges the finished
// spec, so an alias, a template and a follow-up are all held to the same rule.
func Vet(spec task.Spec, allowed config.Chat) error {
	var errs []error
	if spec.Unsafe && !allowed.AllowUnsafe {
		errs = append(errs, Refusal("--unsafe", "allowUnsafe"))
	}
	if spec.Verify != "" && !allowed.AllowVerify {
		errs = append(errs, Refusal("--verify", "allowVerify"))
	}
	if len(spec.Scope) > 0 && !allowed.AllowScope {
		errs = append(errs, Refusal("--scope, or a template's scopePaths,", "allowScope"))
	}
	return errors.Join(errs...)
}
