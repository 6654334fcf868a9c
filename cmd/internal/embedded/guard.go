package embedded

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const errService = denial("a repair may not start, stop or restart a service; say in your reply that it is needed")

// serviceVerbs are the arguments with which a program changes what is running.
// A program with none always does.
var serviceVerbs = map[string]string{
	"systemctl": "start stop restart try-restart reload reload-or-restart try-reload-or-restart condrestart force-reload kill isolate --now reboot poweroff halt",
	"launchctl": "start stop kickstart kill load unload bootstrap bootout remove submit",
	"service":   "start stop restart reload", "rc-service": "start stop restart", "supervisorctl": "start stop restart",
	"pm2": "start stop restart reload delete kill", "docker": "start stop restart kill up down", "podman": "start stop restart kill",
	"schtasks": "/run /end", "sc": "start stop", "net": "start stop",
	"kill": "", "pkill": "", "killall": "", "taskkill": "", "systemd-run": "", "reboot": "", "shutdown": "",
	"start-service": "", "stop-service": "", "restart-service": "", "stop-process": "", "start-scheduledtask": "", "stop-scheduledtask": "",
}

var (
	// wrappers run a command that is among their arguments.
	wrappers = strings.Fields("sudo doas env command exec nohup setsid nice timeout time xargs node npx pnpm bunx")
	shells   = strings.Fields("sh bash dash zsh eval")
)

// guardServices refuses a script that plainly starts, stops or restarts a
// service. It catches mistakes; a command built at run time gets past it.
func guardServices(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return fmt.Errorf("not run, as it could not be parsed: %w", err)
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var args []string
			for _, word := range call.Args {
				args = append(args, literal(word))
			}
			if touchesService(args) {
				return errService
			}
		}
	}
	return nil
}

// literal is a word without its quotes.
func literal(word *syntax.Word) string {
	var text strings.Builder
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.Lit:
			text.WriteString(node.Value)
		case *syntax.SglQuoted:
			text.WriteString(node.Value)
		}
	}
	return text.String()
}

func touchesService(command []string) bool {
	name, args := path.Base(strings.ToLower(strings.ReplaceAll(command[0], `\`, "/"))), command[1:]
	name, _, _ = strings.Cut(strings.TrimSuffix(name, path.Ext(name)), "@")
	has := func(list string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(strings.Fields(list), strings.ToLower(arg)) })
	}
	switch verbs, known := serviceVerbs[name]; {
	case known:
		return verbs == "" && !has("-0 -l") || has(verbs)
	case slices.Contains(shells, name):
		return slices.ContainsFunc(append(slices.Clip(args), strings.Join(args, " ")), func(arg string) bool { return errors.Is(guardServices(arg), errService) })
	case slices.Contains(wrappers, name) && (name != "command" || !has("-v")):
		for i := range args {
			if touchesService(args[i:]) {
				return true
			}
		}
	case (name == "openclaw" || name == "entry" || name == "index") && !has("--help -h"):
		return has("gateway daemon node") && has("start stop restart run install uninstall") ||
			has("gateway") && !has("status health probe call discover diagnostics stability usage-cost config") ||
			has("update --update") && !has("--no-restart --dry-run status repair plugins config")
	}
	return false
}
