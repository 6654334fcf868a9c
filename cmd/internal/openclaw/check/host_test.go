package check

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A machine is a home with a healthy install, whose Gateway's port is free.
type machine struct {
	t          *testing.T
	home, root string
	env        osutil.Env
	nodes      []string
	node       string
}

func newMachine(t *testing.T) *machine {
	home := osutil.Resolve(t.TempDir())
	m := &machine{t: t, home: home, root: filepath.Join(home, "prefix", "lib", "node_modules", "openclaw"), node: "v24.16.0"}
	m.env = osutil.Env{"HOME=" + home, "TMPDIR=" + home}
	closed := httptest.NewServer(nil)
	m.usePort(closed)
	closed.Close()
	m.write(m.root, "package.json", `{"name": "openclaw", "bin": {"openclaw": "openclaw.mjs"}, "main": "./dist/index.js",
		"engines": {"node": ">=24.16.0 <25 || >=26.1.0"},
		"dependencies": {"@a/nested": "1", "hoisted": "1", "native": "1"}, "optionalDependencies": {"native": "1"}}`)
	m.write(m.root, inventory, `["dist/index.js", "dist/chunk.mjs", "dist/stripped.d.ts", "../outside.js"]`)
	for _, name := range []string{"openclaw.mjs", "dist/index.js", "dist/chunk.mjs", "node_modules/@a/nested/package.json", "../hoisted/package.json"} {
		m.write(m.root, name, "{}")
	}
	m.write(home, ".openclaw/openclaw.json", "{}")
	return m
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) write(dir, name, text string) string {
	path := filepath.Join(dir, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o755))
	m.must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (m *machine) usePort(s *httptest.Server) {
	m.env = m.env.With("OPENCLAW_GATEWAY_PORT", fmt.Sprint(s.Listener.Addr().(*net.TCPAddr).Port))
}

func (m *machine) inspect() Host {
	in, err := openclaw.Select(openclaw.Selector{}, m.env)
	m.must(err)
	return InspectHost(m.t.Context(), in, openclaw.Program{Root: m.root, Nodes: m.nodes}, m.node, time.Now())
}

type verdict string

const (
	shown    verdict = "present"
	absent   verdict = "absent"
	unproven verdict = "unknown"
)

func expect(t *testing.T, f Host, id cause.ID, want verdict, mention string) {
	t.Helper()
	present, known, detail := f.shows(id)
	if present != (want == shown) || known != (want != unproven) || !strings.Contains(detail, mention) {
		t.Errorf("%s: present %v, known %v, %q; want %s, mentioning %q", id, present, known, detail, want, mention)
	}
}

func TestHealthyInstallShowsNothing(t *testing.T) {
	m := newMachine(t)
	f := m.inspect()
	for _, id := range cause.All() {
		if present, _, detail := f.shows(id); present {
			t.Errorf("%s: %s", id, detail)
		}
		expect(t, Host{}, id, unproven, "")
	}
	expect(t, f, cause.MissingModule, absent, "all 5 ")
	expect(t, f, cause.NodeUnsupported, absent, "24.16.0")
	expect(t, f, cause.PortInUse, absent, "free")
	expect(t, f, cause.InvalidConfig, unproven, "")
	if len(f.Disks) != 3 || f.Disks[0].FreeBytes == 0 {
		t.Errorf("disks: %+v", f.Disks)
	}
	if lines := f.Lines(); len(lines) < 6 || slices.ContainsFunc(lines, func(l HostLine) bool { return l.Problem }) {
		t.Errorf("lines: %+v", lines)
	}
	text, err := json.Marshal(f)
	if err != nil || strings.Contains(string(text), filepath.ToSlash(m.home)) {
		t.Errorf("the home is not redacted: %s, %v", text, err)
	}
}

func TestMissingFiles(t *testing.T) {
	for name, mention := range map[string]string{
		"openclaw.mjs": "openclaw.mjs", "dist/chunk.mjs": "dist/chunk.mjs", "dist": "dist/index.js", ".": "package.json",
		"node_modules": "node_modules/@a/nested", "../hoisted": "node_modules/hoisted",
	} {
		m := newMachine(t)
		m.must(os.RemoveAll(filepath.Join(m.root, name)))
		f := m.inspect()
		expect(t, f, cause.MissingModule, shown, mention)
		if !f.MissingFiles() {
			t.Errorf("without %s nothing is missing", name)
		}
	}
}

func TestNode(t *testing.T) {
	m := newMachine(t)
	for version, want := range map[string]verdict{"v20.20.2": shown, "25.1.0": shown, "v26.10.0\n": absent, "v27.0.0-nightly1": absent, "": unproven, "what": unproven} {
		m.node = version
		expect(t, m.inspect(), cause.NodeUnsupported, want, "")
	}
	m.node, m.nodes = "", []string{m.write(m.home, "node", "")}
	expect(t, m.inspect(), cause.NodeUnsupported, unproven, "")
	m.must(os.Remove(m.nodes[0]))
	expect(t, m.inspect(), cause.NodeUnsupported, shown, "gone")
}

func TestLeftovers(t *testing.T) {
	m := newMachine(t)
	m.write(m.root, "../.openclaw.package-backup-1/x", "")
	if runtime.GOOS != "windows" {
		expect(t, m.inspect(), cause.InstallDirBlocked, absent, "package-backup-1")
	}
	m.write(m.root, "../.openclaw-Ab3dEf7h/x", "")
	expect(t, m.inspect(), cause.InstallDirBlocked, shown, ".openclaw-Ab3dEf7h")

	// A profile's state folder beside a checkout is no leftover.
	m.root = filepath.Dir(m.write(m.home, "openclaw/.git", ""))
	m.write(m.home, ".openclaw-personal/x", "")
	expect(t, m.inspect(), cause.InstallDirBlocked, unproven, "")
}

func TestUnwritablePrefix(t *testing.T) {
	if os.Getuid() <= 0 {
		t.Skip("modes bind neither root nor Windows")
	}
	m := newMachine(t)
	expect(t, m.inspect(), cause.PermissionDenied, absent, "owner you")
	m.must(os.Chmod(filepath.Dir(m.root), 0o555))
	t.Cleanup(func() { m.must(os.Chmod(filepath.Dir(m.root), 0o755)) })
	f := m.inspect()
	expect(t, f, cause.PermissionDenied, shown, "node_modules is not writable")
	expect(t, f, cause.MissingModule, absent, "")
	expect(t, f, cause.InstallDirBlocked, absent, "")
}

func TestDiskVerdicts(t *testing.T) {
	roomy := Disk{Path: "/a", FreeBytes: 5 << 30}
	expect(t, Host{Disks: []Disk{roomy}}, cause.DiskFull, absent, "")
	expect(t, Host{Disks: []Disk{roomy, {Path: "/b", FreeBytes: 200 << 20}}}, cause.DiskFull, unproven, "200 MiB")
	expect(t, Host{Disks: []Disk{roomy, {Path: "/b", FreeBytes: 4096}}}, cause.DiskFull, shown, "/b")
	expect(t, Host{Disks: []Disk{{FreeBytes: 5 << 30, FreeInodes: new(uint64(0))}}}, cause.DiskFull, shown, "0 inodes")
}

func TestPort(t *testing.T) {
	foreign, pid := shown, fmt.Sprint("pid ", os.Getpid())
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		foreign, pid = unproven, ""
	}
	for answer, want := range map[string]verdict{`{"ready": true}`: absent, `{"ready": false}`: absent, "<html>": foreign} {
		m := newMachine(t)
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		m.usePort(s)
		expect(t, m.inspect(), cause.PortInUse, want, pid)
		s.Close()
	}

	// Where there is IPv6, only its table lists a listener on all addresses.
	m := newMachine(t)
	everywhere, err := net.Listen("tcp", ":0")
	m.must(err)
	s := &httptest.Server{Listener: everywhere, Config: &http.Server{Handler: http.NotFoundHandler()}}
	s.Start()
	defer s.Close()
	m.usePort(s)
	expect(t, m.inspect(), cause.PortInUse, foreign, pid)
}

func TestAGatewayIsKnownWithoutAnswering(t *testing.T) {
	p := openclaw.Program{Root: filepath.FromSlash("/src/fork")}
	for line, want := range map[string]bool{
		"openclaw-gateway": true, "node /usr/lib/node_modules/openclaw/dist/index.js gateway": true,
		filepath.FromSlash("node /src/fork/dist/index.js"): true, "node /srv/app.js": false, "python3 -m http.server -d /home/a/.openclaw": false,
	} {
		if got := isOpenClaw("node", strings.Fields(line), p); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestNPMLog(t *testing.T) {
	const head = "0 verbose title npm i openclaw@latest\n"
	secret := "hunter" + strings.Repeat("2x", 10)
	for name, where := range map[string]func(*machine) string{
		"environment": func(m *machine) string {
			m.env = m.env.With("NPM_CONFIG_CACHE", filepath.Join(m.home, "c"))
			return "c/_logs"
		},
		"npmrc": func(m *machine) string {
			m.write(m.home, ".npmrc", "\ufefflogs-dir = \"${HOME}/l\"\r\n")
			return "l"
		},
		"default": func(*machine) string {
			if runtime.GOOS == "windows" {
				return "npm-cache/_logs"
			}
			return ".npm/_logs"
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(m.home, ".openclaw/openclaw.json", `{gateway: {auth: {token: "`+secret+`"}}}`)
			dir := filepath.Join(m.home, where(m))
			log := func(name string, age time.Duration, text string) {
				when := time.Now().Add(-age)
				m.must(os.Chtimes(m.write(dir, name+"-debug-0.log", text), when, when))
			}
			log("old", 3*time.Hour, head+"1 error code EOLD\n")
			log("other", 0, "0 verbose title npm i left-pad\n1 error code EOTHER\n")
			if got := m.inspect().NPMLog; got != nil {
				t.Fatalf("took %+v", got)
			}
			log("quiet", time.Minute, head+"1 info ok\n")
			if got := m.inspect().NPMLog; got == nil || got.Failed {
				t.Fatalf("got %+v", got)
			}
			log("failed", 5*time.Minute, head+strings.Repeat("1 silly fetch\n", 9000)+"2 error code E401\n"+
				strings.Repeat("3 error sent "+secret+strings.Repeat(" x", 200)+"\n", 40)+"4 error the end\n5 verbose exit 1\n")
			got := m.inspect().NPMLog
			text := strings.Join(got.Lines, "\n")
			if !got.Failed || !strings.HasPrefix(text, "code E401\n") || !strings.HasSuffix(text, "\nthe end") ||
				len(got.Lines) != logLines || len(text) > logLines*maxText || strings.Contains(text, secret) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
