//go:build unix

package openclaw

import (
	"maps"
	"runtime"
	"strings"
	"testing"
)

const (
	npmRoot = "npm/lib/node_modules/openclaw"
	unit    = ".config/systemd/user/openclaw-gateway.service"
	plist   = "Library/LaunchAgents/ai.openclaw.gateway.plist"
)

func npmInstall(more files) files {
	all := files{
		"npm/bin/openclaw":        "-> ../lib/node_modules/openclaw/openclaw.mjs",
		npmRoot + "/openclaw.mjs": "",
		npmRoot + "/package.json": `{"name":"openclaw","version":"2026.9.6"}`,
		"nvm/node":                "",
	}
	maps.Copy(all, more)
	return all
}

// serviceFiles defines the Gateway's service for systemd and for launchd.
func serviceFiles(variables string, args ...string) files {
	return files{
		unit: "[Service]\nExecStart=" + strings.Join(args, " ") + "\nEnvironmentFile=-@/service.env\n",
		plist: `<plist><dict><key>ProgramArguments</key><array><string>/bin/sh</string><string>@/wrapper.sh</string><string>@/service.env</string><string>` +
			strings.Join(args, "</string><string>") + `</string></array></dict></plist>`,
		"service.env": variables,
	}
}

func TestLocate(t *testing.T) {
	const found = "@/npm/bin/openclaw @/" + npmRoot + " @/nvm/node"
	const pnpmRoot = "pnpm/global/5/.pnpm/openclaw@1/node_modules/openclaw"
	for name, tt := range map[string]struct {
		files      files
		sel        Selector
		path, want string
		seen       bool
	}{
		"PATH":             {files: npmInstall(nil), path: "@/npm/bin:@/nvm", want: found},
		"flag":             {files: npmInstall(nil), sel: Selector{CLI: "~/npm/bin/openclaw", Node: "~/nvm/node"}, want: found},
		"mistyped flag":    {files: npmInstall(nil), sel: Selector{CLI: "~/typo"}, path: "@/npm/bin"},
		"cron":             {files: npmInstall(nil), path: "@/bin"},
		"cron, service":    {files: npmInstall(serviceFiles("", "@/nvm/node", "@/"+npmRoot+"/dist/index.js", "gateway")), path: "@/bin", want: found},
		"cron, seen":       {files: npmInstall(nil), path: "@/bin", seen: true, want: found},
		"seen, now gone":   {seen: true, want: found},
		"dangling symlink": {files: files{"npm/bin/openclaw": "-> ../lib/node_modules/openclaw/openclaw.mjs", "npm/bin/node": ""}, path: "@/npm/bin", want: "@/npm/bin/openclaw @/" + npmRoot + " @/npm/bin/node"},
		"shim":             {files: files{"pnpm/openclaw": "#!/bin/sh\nexec node \"$basedir/../" + pnpmRoot + "/openclaw.mjs\" \"$@\"\n"}, path: "@/pnpm", want: "@/pnpm/openclaw @/" + pnpmRoot},
	} {
		in := tt.files.install(t, tt.sel, "PATH="+tt.path)
		var last Program
		if paths := strings.Fields(found); tt.seen {
			for i := range paths {
				paths[i] = in.Home + paths[i][1:]
			}
			last = Program{CLI: paths[0], Root: paths[1], Nodes: paths[2:]}
		}
		p := in.Locate(last)
		equal(t, name, strings.TrimSpace(short(in.Home, append([]string{p.CLI, p.Root}, p.Nodes...)...)), tt.want)
	}
}

func TestReinstall(t *testing.T) {
	for root, want := range map[string]string{
		"/usr/lib/node_modules/openclaw":                          "npm install --global --prefix /usr --allow-scripts=openclaw --no-fund --no-audit openclaw@2026.9.6",
		"/pnpm/nodejs/26/lib/node_modules/openclaw":               "npm install --global --prefix /pnpm/nodejs/26 --allow-scripts=openclaw --no-fund --no-audit openclaw@2026.9.6",
		"/u/pnpm/global/5/.pnpm/openclaw@1/node_modules/openclaw": "pnpm add --global --force --allow-build=openclaw openclaw@2026.9.6",
		"/u/.bun/install/global/node_modules/openclaw":            "bun add --global --force --trust openclaw@2026.9.6",
		"/u/project/node_modules/openclaw":                        "",
		"/u/project/node_modules/.pnpm/o@1/node_modules/openclaw": "",
		files{".git/HEAD": ""}.write(t):                           "",
	} {
		equal(t, root, strings.Join(Program{Root: root}.Reinstall("2026.9.6"), " "), want)
		equal(t, "a version that is not exact", len(Program{Root: root}.Reinstall("2026.9.6 || latest")), 0)
	}
}

func TestServiceEnvironment(t *testing.T) {
	in := serviceFiles("export MY_TOKEN='shapeless-value'\nOPENCLAW_SUPERVISOR_MODE=external\n", "gateway").install(t, Selector{})
	equal(t, "supervised", in.ExternallySupervised(), true)
	equal(t, "secret", in.Redact("shapeless-value"), "[redacted]")
	equal(t, "another state's service", serviceFiles("OPENCLAW_STATE_DIR=@/other", "gateway").install(t, Selector{}).Service(), nil)
	equal(t, "the default state's service", serviceFiles("", "gateway").install(t, Selector{StateDir: "~/other"}).Service(), nil)
	if runtime.GOOS == "linux" {
		in = files{unit: "ExecStart=gateway --port 1", unit + ".d/override.conf": "ExecStart=\nExecStart=gateway --port 2"}.install(t, Selector{})
		equal(t, "drop-in", in.Gateway().Port, 2)
	}
}
