package agent

import (
	"cmp"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A profile holds the facts about an agent on PATH that do not depend on a turn.
type profile struct {
	name      Name
	title     string
	program   string   // if it is not the name
	markers   []string // variables it sets for the commands it runs
	needsFlag string   // if set, its --help must list this flag
	// hiddenTools says that its stream reports a tool call only once it has ended.
	hiddenTools bool

	session []string // the arguments before the prompt, on our terminal
	manual  []string // the arguments of the command that a person pastes
	// pathArg makes that command's last argument from the saved prompt's path. If nil, the prompt goes on stdin.
	pathArg func(string) string
	caveat  string

	askLogin []string           // the arguments that ask whether it has credentials, without calling a model
	loggedIn *lazyregexp.Regexp // matches the answer when it has, for an agent that exits 0 either way
	login    string             // what a person runs to log it in
}

// SafeMode keeps the user's and the folder's hooks, plugins and MCP servers out
// of an unattended run of Claude Code.
const SafeMode = "--safe-mode"

// profiles begins with the agents of Names. The output of the rest cannot be read, so they need a person present.
var profiles = []profile{
	{
		name: Claude, title: "Claude Code", markers: []string{"CLAUDECODE"}, needsFlag: SafeMode,
		session: []string{SafeMode}, manual: []string{"-p"},
		askLogin: []string{"auth", "status"}, login: "claude auth login",
	}, {
		name: Codex, title: "Codex", markers: []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"},
		manual:   []string{"exec", "--skip-git-repo-check", "-"},
		askLogin: []string{"login", "status"}, login: "codex login",
	}, {
		name: OpenCode, title: "OpenCode", markers: []string{"OPENCODE", "OPENCODE_PID"}, hiddenTools: true,
		session: []string{"--prompt"}, manual: []string{"run"},
		askLogin: []string{"auth", "list"}, login: "opencode auth login",
		loggedIn: lazyregexp.MustCompile(`\b[1-9]\d* (credential|environment variable)`),
	}, {
		name: Pi, title: "Pi", markers: []string{"PI_CODING_AGENT", "PI_SESSION_ID"}, manual: []string{"--print"},
		askLogin: []string{"--list-models"}, login: "pi, then /login",
		loggedIn: lazyregexp.MustCompile(`(?m)^provider\s+model\b`),
	},
	{name: "muse", title: "Muse Code", manual: []string{"exec", "--prompt-file"}, pathArg: pathItself},
	{name: "grok", title: "Grok Build", manual: []string{"--prompt-file"}, pathArg: pathItself},
	{name: "cursor", title: "Cursor", program: "cursor-agent", manual: []string{"--print"}},
	{
		name: "kimi", title: "Kimi Code", session: []string{"--prompt"}, manual: []string{"--prompt"}, pathArg: pointTo,
		caveat: "Kimi Code takes one turn and does not ask before it runs commands.",
	},
	{name: "qwen", title: "Qwen Code", session: []string{"--prompt-interactive"}},
}

func (n Name) profile() profile {
	for _, p := range profiles {
		if p.name == n {
			return p
		}
	}
	return profile{title: string(n)}
}

func (n Name) program() string { return cmp.Or(n.profile().program, string(n)) }

func pathItself(promptPath string) string { return promptPath }

func pointTo(promptPath string) string {
	return "Your task is in the file " + promptPath + " - read all of it, then carry it out."
}
