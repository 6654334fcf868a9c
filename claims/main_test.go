package claims

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

var (
	ctx  = context.Background()
	main = Request{Installation: "main", Resources: []string{"state", "package"}, Subject: "incident"}
)

func must[T any](v T, err error) T {
	ok(err)
	return v
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func TestMain(m *testing.M) {
	if dir := os.Getenv("CLAIMS_TEST_ACTOR"); dir != "" {
		act(Open(dir, Options{}))
		return
	}
	os.Exit(m.Run())
}

// act plays an owner or a keeper, one line of standard input at a time.
func act(s *Store) {
	var lease *Lease
	var launch Launch
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		verb, arg, _ := strings.Cut(in.Text(), " ")
		var reply []byte
		switch verb {
		case "acquire":
			var err error
			if lease, err = s.Acquire(ctx, main); err != nil {
				reply = []byte(err.Error())
			}
		case "count":
			ok(lease.CountAttempt(ctx))
		case "new":
			launch = must(lease.NewLaunch())
			reply = must(json.Marshal(launch))
		case "begin":
			var keeper boot.Instance
			ok(json.Unmarshal([]byte(arg), &keeper))
			ok(lease.Begin(ctx, launch, keeper))
		case "end":
			must(lease.End(ctx))
		case "hold":
			ok(json.Unmarshal([]byte(arg), &launch))
			defer must(launch.Hold())()
		default:
			reply = contend(s, &lease, verb, arg)
		}
		fmt.Printf("%s\n", reply)
	}
}

type actor struct {
	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

func newActor(t *testing.T, s *Store, env ...string) *actor {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(append(os.Environ(), "CLAIMS_TEST_ACTOR="+s.dir), env...)
	cmd.Stderr = os.Stderr
	a := &actor{cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	ok(cmd.Start())
	t.Cleanup(a.kill)
	return a
}

func (a *actor) say(line string) { must(fmt.Fprintln(a.in, line)) }
func (a *actor) hear() string    { return strings.TrimSpace(must(a.out.ReadString('\n'))) }
func (a *actor) kill()           { _, _ = a.cmd.Process.Kill(), a.cmd.Wait() }

func (a *actor) do(line string) string {
	a.say(line)
	return a.hear()
}

// A scene is a store with one claim, held by another process.
type scene struct {
	*Store
	t             *testing.T
	owner, keeper *actor
	ticket        Launch
}

func newScene(t *testing.T) *scene {
	s := &scene{Store: Open(t.TempDir(), Options{}), t: t}
	s.owner = newActor(t, s.Store)
	if err := s.owner.do("acquire"); err != "" {
		t.Fatal(err)
	}
	return s
}

func (s *scene) begin() {
	ticket := s.owner.do("new")
	ok(json.Unmarshal([]byte(ticket), &s.ticket))
	s.keeper = newActor(s.t, s.Store)
	s.keeper.do("hold " + ticket)
	s.owner.do("begin " + string(must(json.Marshal(must(boot.Of(s.keeper.cmd.Process.Pid))))))
}

// abandoned launches, and then kills both owner and keeper.
func (s *scene) abandoned() {
	s.begin()
	s.owner.kill()
	s.keeper.kill()
}

func (s *scene) claim() Claim { return must(s.List(ctx, time.Time{}))[0] }

// edit rewrites where the claim says its processes ran.
func (s *scene) edit(fn func(*boot.Instance)) {
	ok(s.update(ctx, func(t *txn) error {
		r := must(t.openRecords())[0]
		fn(&r.Owner.Instance)
		fn(&r.Keeper.Instance)
		return t.put(r)
	}))
}

func rebooted(in *boot.Instance)  { in.BootID = "an earlier boot" }
func contained(in *boot.Instance) { in.PIDNamespace, in.Hostname = "pid:[1]", "container" }
func remote(in *boot.Instance)    { in.BootID, in.Hostname = "its boot", "elsewhere" }

// garble changes one bit of the open claim's record.
func (s *scene) garble() {
	ok(s.update(ctx, func(t *txn) error {
		key, value := t.open.Cursor().First()
		t.dirty = true
		return t.open.Put(key, []byte(strings.Replace(string(value), `"main"`, `"lain"`, 1)))
	}))
}

// acquire takes a lease for this process, and drops its lock when the test ends.
func acquire(t testing.TB, s *Store, req Request) *Lease {
	t.Helper()
	lease, err := s.Acquire(ctx, req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lease.lock.Unlock() })
	return lease
}

func conflictOf(t *testing.T, s *Store, req Request) *ConflictError {
	t.Helper()
	_, err := s.Acquire(ctx, req)
	conflict, is := errors.AsType[*ConflictError](err)
	if !is {
		t.Fatalf("Acquire(%v) = %v, want a conflict", req, err)
	}
	return conflict
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// snapshot maps each file under dir to its contents. Lock files are empty,
// and Windows forbids reading them.
func snapshot(dir string) map[string]string {
	files := map[string]string{}
	ok(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}
