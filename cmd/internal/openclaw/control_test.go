//go:build unix

package openclaw

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// strictLaunchctl follows launchctl(1). The file "job" holds the state of a loaded job. After bootout the
// job stays for two more calls, during which bootstrap fails; with the file "slow", bootout says so.
// Bootstrap also fails while the job is "disabled", and once with the file "clearing".
const strictLaunchctl = `#!/bin/sh
PATH=/usr/bin:/bin; cd "$HOME"
domain=gui/$(id -u)
if [ -s leaving ]; then read -r n <leaving; if [ "$n" = 0 ]; then rm job leaving; else echo $((n - 1)) >leaving; fi; fi
[ "${1%-disabled}" = print ] || echo "$1" >>calls
fail() { echo "$2" >&2; exit "$1"; }
case "$1 $2" in
"print $domain/ai.openclaw.gateway")
	[ -e job ] || fail 113 'Could not find service "ai.openclaw.gateway" in domain for user gui'
	printf '%s = {\n\tstate = %s\n}\n' "$2" "$(cat job)" ;;
"bootout $domain/ai.openclaw.gateway")
	[ -e job ] || fail 3 'Boot-out failed: 3: No such process'
	echo 2 >leaving; rm -f serving
	[ ! -e slow ] || fail 36 'Boot-out failed: 36: Operation now in progress' ;;
"print-disabled $domain")
	[ ! -e disabled ] || printf 'disabled services = {\n\t"ai.openclaw.gateway" => disabled\n}\n' ;;
"enable $domain/ai.openclaw.gateway") rm -f disabled ;;
"disable $domain/ai.openclaw.gateway") touch disabled ;;
"bootstrap $domain")
	[ -e "$3" ] && [ ! -e job ] && [ ! -e disabled ] && ! rm clearing 2>/dev/null || fail 5 'Bootstrap failed: 5: Input/output error'
	echo running >job; touch serving ;;
"kickstart $domain/ai.openclaw.gateway")
	[ -e job ] && [ ! -e leaving ] || fail 113 'Could not find service'
	echo running >job; touch serving ;;
*) fail 64 "Usage: launchctl <subcommand>" ;;
esac
`

// managed returns the control of a Gateway on another system, which serves while its home has the file "serving".
func managed(t *testing.T, system string, files map[string]string) (Control, string) {
	dir := osutil.Resolve(t.TempDir())
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !osutil.Exists(filepath.Join(dir, "serving")) {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"ready":true}`)
	}))
	t.Cleanup(gateway.Close)
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
			t.Fatal("cannot write", path)
		}
	}
	in, err := Select(Selector{}, osutil.Env{"HOME=" + dir, "PATH=" + dir, "OPENCLAW_GATEWAY_PORT=" + gateway.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	in.system = system
	return Control{CLI: CLI{In: in.Reload(), Program: Program{CLI: filepath.Join(dir, "openclaw")}}, Patience: time.Minute}, dir
}

func wantCalls(t *testing.T, dir, want string) {
	t.Helper()
	if calls, _ := os.ReadFile(filepath.Join(dir, "calls")); strings.Join(strings.Fields(string(calls)), " ") != want {
		t.Errorf("the calls were %q, not %q", calls, want)
	}
}

func TestLaunchdStopsAndStartsTheGateway(t *testing.T) {
	const plist = "Library/LaunchAgents/ai.openclaw.gateway.plist"
	for name, files := range map[string]map[string]string{
		"running":             {plist: "<plist/>", "job": "running", "serving": ""},
		"bootout in progress": {plist: "<plist/>", "job": "running", "serving": "", "slow": ""},
		"plist gone":          {"job": "running", "serving": "", "Library/LaunchAgents/other": ""},
		"crash loop, no file": {"job": "spawn scheduled", "Library/LaunchAgents/other": ""},
		"given up":            {plist: "<plist/>", "job": "not running"},
		"not loaded":          {plist: "<plist/>"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files["launchctl"] = strictLaunchctl
			c, dir := managed(t, "darwin", files)
			if state := c.CLI.ServiceState(t.Context()); name == "given up" && state != service.GivenUp {
				t.Errorf("the service is %s", state)
			}
			if err := c.Stop(t.Context()); err != nil || osutil.Exists(filepath.Join(dir, "job")) {
				t.Fatalf("the job is still loaded: %v", err)
			}
			if err := os.WriteFile(filepath.Join(dir, plist), []byte("<plist/>"), 0o600); err != nil { // as a restore would
				t.Fatal(err)
			}
			if err := c.Start(t.Context()); err != nil {
				t.Fatal(err)
			}
			wantCalls(t, dir, "bootout bootstrap")
		})
	}
}

func TestAJobThatParkedItselfIsNotTakenForOneThatWasStopped(t *testing.T) {
	const (
		parked  = "[2027-01-01T00:00:00Z] openclaw service park done source=handoff interactive=0\n"
		stopped = "[2027-01-01T00:01:00Z] openclaw gateway lifecycle source=cli action=stop mode=disable-bootout interactive=1\n"
	)
	for _, tc := range []struct {
		name, record string
		want         service.State
		calls        string
	}{
		{"parked", stopped + parked, service.GivenUp, "bootout enable bootstrap bootstrap"},
		{"stopped since", parked + stopped, service.Stopped, "bootout enable bootstrap bootstrap disable"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c, dir := managed(t, "darwin", map[string]string{
				"launchctl": strictLaunchctl, "disabled": "", "clearing": "",
				"Library/LaunchAgents/ai.openclaw.gateway.plist": "<plist/>", ".openclaw/logs/gateway-restart.log": tc.record,
			})
			if state := c.CLI.ServiceState(t.Context()); state != tc.want {
				t.Errorf("the service is %s, not %s", state, tc.want)
			}
			if err := errors.Join(c.Stop(t.Context()), c.Start(t.Context())); err != nil {
				t.Fatal(err)
			}
			wantCalls(t, dir, tc.calls)
		})
	}
}

func TestAWindowsServiceIsReadInItsCodePageWithItsLauncherAndItsSwitch(t *testing.T) {
	c, dir := managed(t, "windows", map[string]string{
		".openclaw/gateway.cmd": "@chcp 850 >nul\r\n@rem openclaw-launcher-encoding=cp850\r\nset \"WHO=Jos\x82\"\r\nnode a.js gateway\r\n",
		".openclaw/gateway.vbs": "",
		"schtasks":              "#!/bin/sh\necho '<Task><Settings><Enabled>false</Enabled></Settings></Task>'\n",
	})
	s := c.CLI.In.Service()
	if who := s.Env.Get("WHO"); who != "José" {
		t.Errorf("the variable reads %q", who)
	}
	if launcher := filepath.Join(dir, ".openclaw", "gateway.vbs"); !slices.Contains(s.Companions(), launcher) || !s.Needs(launcher) {
		t.Errorf("the service's files are %q", s.Companions())
	}
	if said := c.CLI.InspectService(t.Context()).NotAsked; !strings.Contains(said, "/ENABLE") {
		t.Errorf("of a disabled task it says %q", said)
	}
}

// Where OpenClaw could not register a task, it starts from the Startup folder.
func TestAWindowsGatewayWithNoTaskOutlivesTheKeeper(t *testing.T) {
	c, dir := managed(t, "windows", map[string]string{
		".openclaw/gateway.cmd": "node openclaw.mjs gateway\r\n", "serving": "",
		"schtasks": "#!/bin/sh\necho \"$1\" >>\"$HOME/calls\"; exit 1\n",
		"openclaw": "#!/bin/sh\necho \"$2\" >>\"$HOME/calls\"; /bin/rm \"$HOME/serving\"\n",
		// A keeper would end the child before it could serve.
		"cmd": "#!/bin/sh\n(while kill -0 $$; do :; done; /bin/sleep 0.2; : >\"$HOME/serving\") &\n",
	})
	if err := c.Stop(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := c.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantCalls(t, dir, "/End stop /Run")
}
