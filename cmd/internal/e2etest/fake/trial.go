//go:build unix

package fake

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/textproto"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// MuteError is what the Gateway of a mute release logs of each turn.
const MuteError = "Cannot read properties of undefined (reading 'lane')"

func inTrial() bool { return os.Getenv("OPENCLAW_STATE_DIR") == os.Getenv("HOME") }

// playInTrial is the openclaw at script, on a copy. It leaves all that it can see in the file "trial-saw".
// Its hold is "trial". With "copies-fail", no version starts on a copy, and with "doctors-fail" none migrates one.
func (s Stage) playInTrial(script string, args []string) {
	var manifest struct{ Version string }
	script = must(filepath.EvalSymlinks(script))
	must(0, json.Unmarshal([]byte(Read(filepath.Join(filepath.Dir(script), "package.json"))), &manifest))
	r, root := s.release(manifest.Version), os.Getenv("HOME")
	switch command := strings.Join(args, " "); {
	case command == "doctor --fix --non-interactive":
		s.lookAround(root)
		s.hold("trial")
		if osutil.Exists(s.Fake("doctors-fail")) {
			exitWith("Error: the secret is not valid")
		}
		if r.Migrates {
			setSchema(filepath.Join(root, "state", "openclaw.sqlite"), Schema+1)
		}
		if r.LosesLogins {
			must(0, os.Remove(filepath.Join(root, "agents/main/agent/auth-profiles.json")))
		}
	case command == "plugins update --all":
		Write(s.Fake("npm-token"), os.Getenv("NODE_AUTH_TOKEN"))
		Write(s.Fake("trial-arguments"), Read(fmt.Sprintf("/proc/%d/cmdline", os.Getppid())))
	case strings.HasPrefix(command, "health --json"):
		if r.Late {
			r.Breaks = ""
		}
		s.reportHealth(root, r.Breaks)
	case osutil.Exists(s.Fake("copies-fail")):
		exitWith("Error: the secret is not valid")
	case command == "gateway run --update-canary":
		serveTrial(r, Read(os.Getenv("OPENCLAW_CONFIG_PATH")))
	default:
		exitWith(fmt.Sprintf("the fake openclaw does not know %q in a trial", args))
	}
}

func (s Stage) lookAround(root string) {
	saw := strings.Join(os.Environ(), "\n")
	must(0, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		saw += "\n" + path + "\n" + Read(path)
		return err
	}))
	if conn, err := net.Dial("tcp", os.Getenv("FAKE_ADDRESS")); err == nil {
		saw += "\nthe network is open"
		must(0, conn.Close())
	}
	Write(s.Fake("trial-saw"), saw)
}

// setSchema writes user_version into a database's header.
func setSchema(path string, schema byte) {
	f := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer f.Close()
	must(f.WriteAt([]byte{0, 0, 0, schema}, 60))
}

// serveTrial passes each turn to the model that the config names, as the real Gateway does.
func serveTrial(r Release, text string) {
	var config struct {
		Gateway struct {
			Port int
			Auth struct{ Token string }
		}
		Agents struct {
			Defaults struct{ Model struct{ Primary string } }
		}
		Models struct {
			Providers map[string]struct{ BaseURL string }
		}
	}
	must(0, json.Unmarshal([]byte(text), &config))
	provider, _, _ := strings.Cut(config.Agents.Defaults.Model.Primary, "/")
	l := must(net.Listen("tcp", fmt.Sprint("127.0.0.1:", config.Gateway.Port)))
	for {
		conn := must(l.Accept())
		request := textproto.NewReader(bufio.NewReader(conn))
		line, header := must(request.ReadLine()), must(request.ReadMIMEHeader())
		length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
		must(io.CopyN(io.Discard, request.R, length))
		status, body := 200, `{"ready":true}`
		switch {
		case strings.HasPrefix(line, "GET /readyz"):
		case header.Get("Authorization") != "Bearer "+config.Gateway.Auth.Token:
			status = 401
		case r.Mute:
			fmt.Println("[catalog] refresh failed: Error: getaddrinfo EAI_AGAIN catalog.invalid")
			fmt.Println("[openai-compat] chat completion failed: TypeError: " + MuteError)
			status, body = 500, `{"error":{"message":"internal error"}}`
		default:
			address := strings.TrimSuffix(strings.TrimPrefix(config.Models.Providers[provider].BaseURL, "http://"), "/v1")
			model := must(net.Dial("tcp", address))
			must(io.WriteString(model, "POST /v1/chat/completions HTTP/1.0\r\n\r\n"))
			body = string(must(io.ReadAll(model)))
		}
		must(fmt.Fprintf(conn, "HTTP/1.0 %d Status\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body))
		must(0, conn.Close())
	}
}
