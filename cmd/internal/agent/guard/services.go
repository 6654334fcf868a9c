package guard

import (
	"errors"
	"slices"
	"strings"
)

var errService = errors.New("a repair may not start, stop or restart a service; say in your reply that it is needed")

// serviceVerbs are the arguments with which a program changes what is running.
// A program with none always does.
var serviceVerbs = map[string]string{
	"systemctl": "start stop restart try-restart reload reload-or-restart try-reload-or-restart " +
		"condrestart force-reload kill isolate --now reboot poweroff halt",
	"launchctl": "start stop kickstart kill load unload bootstrap bootout remove submit",
	"service":   "start stop restart reload", "rc-service": "start stop restart", "supervisorctl": "start stop restart",
	"pm2": "start stop restart reload delete kill", "docker": "start stop restart kill up down", "podman": "start stop restart kill",
	"docker-compose": "start stop restart kill up down", "brew": "start stop restart kill run", "fuser": "-k --kill",
	"schtasks": "/run /end", "sc": "start stop", "net": "start stop",
	"kill": "", "pkill": "", "killall": "", "taskkill": "", "systemd-run": "", "reboot": "", "shutdown": "",
	"start-service": "", "stop-service": "", "restart-service": "", "stop-process": "", "start-scheduledtask": "", "stop-scheduledtask": "",
}

// touchesService reports whether a command plainly starts, stops or restarts a service.
func touchesService(name string, args []string) bool {
	has := func(list string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return among(strings.ToLower(arg), list) })
	}
	switch verbs, known := serviceVerbs[name]; {
	case known:
		return verbs == "" && !has("-0 -l") || has(verbs)
	case among(name, "node bun pnpm"):
		for i, arg := range args {
			if next := program(arg); !among(next, "node bun pnpm") && touchesService(next, args[i+1:]) {
				return true
			}
		}
	case among(name, "openclaw entry index") && !has("help --help -h --version"):
		return has("gateway daemon node") && has("start stop restart run install uninstall") ||
			has("gateway") && !has("status health probe call discover diagnostics stability usage-cost config") ||
			has("update --update") && !has("--no-restart --dry-run status repair plugins config")
	}
	return false
}
