// Package standin is the OpenClaw that demo breaks: a package of a few files in a scratch home. This binary
// stands in for the Node that runs it and for its service manager, and a loopback server for its Gateway.
package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// variable names the scratch home, and makes a child of demo act as the stand-in.
const variable = "CLAWTRIAGE_STAND_IN"

// The releases. The Gateway of Bad dies as it starts.
const (
	Good = "2026.9.6"
	Bad  = "2026.9.7"
)

const crash = "const gateway = {};\ngateway.listen();\n"

// An OpenClaw is the stand-in in one scratch home.
type OpenClaw struct{ home string }

func (o OpenClaw) pkg(name string) string {
	return filepath.Join(o.home, "lib", "node_modules", "openclaw", name)
}

// running holds the version that the Gateway serves, while it does.
func (o OpenClaw) running() string { return filepath.Join(o.home, "gateway-running") }

func (o OpenClaw) version() string { return openclaw.Program{Root: o.pkg("")}.Package().Version }

// Install sets up the good release in home, with its Gateway on l until that is closed.
// It returns the environment in which clawtriage sees only this installation.
func Install(home string, l *net.TCPListener) (OpenClaw, osutil.Env, error) {
	o := OpenClaw{home}
	self, err := os.Executable()
	if err != nil {
		return o, nil, err
	}
	err = errors.Join(
		o.unpack(Good, "export const serve = () => {};\n"),
		writeJSON(filepath.Join(home, ".openclaw", "openclaw.json"), object{"gateway": object{"mode": "local"}}),
		writeJSON(filepath.Join(home, ".clawtriage", "config.json5"), object{
			"openclaw": object{"path": o.pkg("openclaw.mjs"), "node": self},
			"gateway":  object{"start": []string{self, "start"}, "stop": []string{self, "stop"}},
		}),
		o.start())
	server := &http.Server{Handler: http.HandlerFunc(o.serve), ReadHeaderTimeout: time.Second}
	go server.Serve(l) //nolint:errcheck // it ends when l is closed
	port := strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	return o, osutil.Env{"HOME=" + home, "USERPROFILE=" + home, "OPENCLAW_GATEWAY_PORT=" + port, variable + "=" + home}, err
}

// Update installs the bad release, and leaves the records that OpenClaw and its updater would.
func (o OpenClaw) Update() error {
	return errors.Join(os.Remove(o.running()), o.unpack(Bad, crash),
		writeJSON(filepath.Join(o.home, ".openclaw", "logs", "stability", "openclaw-stability-demo.json"), object{
			"error": object{"stack": "TypeError: gateway.listen is not a function\n    at " + o.pkg("dist/entry.js") + ":1:1"},
		}),
		writeJSON(filepath.Join(o.home, ".openclaw", "logs", "support", "openclaw-update-failure-demo.json"), object{
			"result": object{
				"status": "error", "mode": "npm", "reason": "restart-unhealthy",
				"before": object{"version": Good}, "after": object{"version": Bad},
				"steps": []object{{"name": "restart", "exitCode": 1}},
			},
		}))
}

type object = map[string]any

func writeJSON(path string, v object) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return queue.WriteFile(path, text)
}

func (o OpenClaw) unpack(version, gateway string) error {
	return errors.Join(
		writeJSON(o.pkg("package.json"), object{"name": "openclaw", "version": version}),
		queue.WriteFile(o.pkg("openclaw.mjs"), []byte("import './dist/entry.js';\n")),
		queue.WriteFile(o.pkg("dist/entry.js"), []byte(gateway)))
}

func (o OpenClaw) start() error {
	code, err := os.ReadFile(o.pkg("dist/entry.js"))
	switch {
	case err != nil:
		return err
	case string(code) == crash:
		return errors.New("the Gateway died as it started")
	}
	return queue.WriteFile(o.running(), []byte(o.version()))
}

func (o OpenClaw) serve(w http.ResponseWriter, _ *http.Request) {
	version, err := os.ReadFile(o.running())
	if err != nil {
		panic(http.ErrAbortHandler) // no answer
	}
	_ = json.NewEncoder(w).Encode(object{"ready": true, "version": string(version)}) // the prober reports it
}

// Main acts as the stand-in and exits, if demo started this process. Otherwise it returns.
func Main() {
	o := OpenClaw{os.Getenv(variable)}
	if o.home == "" {
		return
	}
	if err := o.run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (o OpenClaw) run(args []string) (err error) {
	if len(args) > 0 && filepath.Ext(args[0]) == ".mjs" {
		args[0] = "openclaw"
	}
	switch command := strings.Join(args, " "); command {
	case "start":
		return o.start()
	case "stop":
		return os.RemoveAll(o.running())
	case "openclaw --version":
		_, err = fmt.Println("OpenClaw", o.version())
	case "openclaw doctor --lint --json":
		_, err = fmt.Println(`{"ok": true, "findings": []}`)
	case "openclaw gateway status --json":
		_, down := os.Stat(o.running())
		_, err = fmt.Printf(`{"rpc": {"ok": %t}}`+"\n", down == nil)
	default:
		return fmt.Errorf("the stand-in does not know %q", command)
	}
	return err
}
