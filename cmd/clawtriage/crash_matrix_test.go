//go:build crash && linux

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// A scenario is one run of clawtriage, to be killed at each of its durable steps in turn.
type scenario struct {
	world *e2etest.World
	run   []string
	exit  int             // of the run, when nothing kills it
	next  []string        // the run that recovers
	check func(cut crash) // what must hold after recovery

	only      func(point) bool // if set, picks the points to crash at
	meanwhile func()           // if set, happens between the kill and the next run
	mayFail   string           // if set, the first run after the kill may exit 1, saying this
}

// A victim is who gets SIGKILL.
type victim string

const (
	theOwner  victim = "owner"
	theKeeper victim = "keeper"
	both      victim = "both"
)

// A point is the nth time that a process reaches a moment for a subject.
type point struct {
	keeper          bool
	moment, subject string
	nth             int
}

// A crash is a cell of the matrix. The zero value kills nobody.
type crash struct {
	point
	victim victim
}

func (c crash) String() string {
	return fmt.Sprintf("%s %s %s %d", c.victim, c.moment, c.subject, c.nth)
}

// crashMatrix records the points of an undisturbed run, and then crashes a fresh run at each.
// At a keeper's point, the owner is also killed instead of it, and together with it.
func crashMatrix(t *testing.T, prepare func(*testing.T) scenario) {
	t.Parallel()
	undisturbed := prepare(t)
	points, _ := undisturbed.play(crash{})
	if undisturbed.only != nil {
		points = slices.DeleteFunc(points, func(p point) bool { return !undisturbed.only(p) })
	}
	var cells []crash
	for _, p := range points {
		if cells = append(cells, crash{p, theOwner}); p.keeper {
			cells = append(cells, crash{p, theKeeper}, crash{p, both})
		}
	}
	if len(cells) == 0 {
		t.Fatal("the run passed no crash point")
	}
	var mu sync.Mutex
	missed := 0
	t.Cleanup(func() {
		t.Logf("%d points, %d crashes, %d not reached", len(points), len(cells), missed)
		if missed > len(cells)/4 {
			t.Error("too few runs took the recorded steps")
		}
	})
	for _, cell := range cells {
		t.Run(cell.String(), func(t *testing.T) {
			t.Parallel()
			// Duties run side by side, so a run may save itself a step.
			for range 3 {
				if _, reached := prepare(t).play(cell); reached {
					return
				}
			}
			mu.Lock()
			defer mu.Unlock()
			missed++
			t.Skip("three runs did without this step")
		})
	}
}

// play runs the scenario into the crash, recovers, and checks what every scenario must hold.
func (s scenario) play(cut crash) (passed []point, reached bool) {
	w := s.world
	passed, reached = s.runInto(cut)
	if !reached {
		cut = crash{}
	}
	if s.meanwhile != nil {
		s.meanwhile()
	}
	w.Run("debug", "check")
	s.recoverFrom(cut)
	w.Run("debug", "check")
	if open := openClaims(w); len(open) > 0 {
		w.T.Fatalf("a claim stayed open: %+v", open)
	}
	w.Await("every process's end", func() bool { return len(survivors(w)) == 0 })
	wantNoOverlap(w)
	launches := w.Launches()
	w.Quiet(s.next...)
	w.WantLaunches(launches)
	s.check(cut)
	return passed, reached
}

// recoverFrom holds invariant 2: only a killed keeper fences, and then nothing launches until the operator says so.
func (s scenario) recoverFrom(cut crash) {
	w := s.world
	unproven := false
	for _, c := range openClaims(w) {
		receipts := e2etest.Must(filepath.Glob(w.Home(".clawtriage/claims", string(c.ID)+".*.receipt")))
		unproven = c.State == claims.Fenced || c.State == claims.Running && len(receipts) == 0
	}
	if unproven && cut.victim != theKeeper && cut.victim != both {
		w.T.Fatalf("a keeper that was left alone gave no proof\n%s", w.Run("debug", "claims"))
	}
	if !unproven {
		if cut.victim == theKeeper {
			resumePausedTasks(w)
		}
		s.runNext()
		return
	}
	before := len(w.Claims())
	s.runNext()
	fence := w.WantClaim(claims.Fenced)
	if len(w.Claims()) != before {
		w.T.Fatalf("a claim was granted behind the fence\n%s", w.Run("debug", "claims"))
	}
	lift(w, fence)
	resumePausedTasks(w)
	w.Run(s.next...)
}

func (s scenario) runNext() {
	p := s.world.Start(s.next...)
	_ = p.Cmd.Wait() // judged below
	if s.mayFail != "" && strings.Contains(p.Output(), s.mayFail) {
		p.Wait(1)
	} else {
		p.Wait(0)
	}
}

// A director follows one run through its crash points.
type director struct {
	w   *e2etest.World
	cut crash

	mu      sync.Mutex // guards what follows
	owner   boot.Instance
	keepers []boot.Instance
	passed  []point
	counts  map[point]int
	reached bool
}

// runInto returns when the owner and its keepers are gone.
func (s scenario) runInto(cut crash) (passed []point, reached bool) {
	w, dir := *s.world, e2etest.Must(os.MkdirTemp("", "crash")) // a socket's path must be short
	defer os.RemoveAll(dir)                                     //nolint:errcheck // scratch
	listener := e2etest.Must(net.Listen("unix", filepath.Join(dir, "socket")))
	w.Env = slices.Clone(w.Env).With(crashpoint.SocketEnv, listener.Addr().String())
	d := &director{w: s.world, cut: cut, counts: map[point]int{}}
	owner := w.Start(s.run...)
	d.owner = e2etest.Must(boot.Of(owner.Cmd.Process.Pid))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer listener.Close()
	wg.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			wg.Go(func() { d.meet(conn) })
		}
	})
	_ = owner.Cmd.Wait() // judged below
	d.w.Await("the keepers' end", func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		passed, reached = slices.Clone(d.passed), d.reached
		return e2etest.Gone(d.keepers...)
	})
	switch code := owner.Cmd.ProcessState.ExitCode(); {
	case !reached:
		owner.Wait(s.exit)
	case cut.victim != theKeeper:
		owner.Wait(-1)
	case code != 0:
		owner.Wait(1)
	}
	return passed, reached
}

var randomName = regexp.MustCompile(`\d{8}-\d{6}-\w{4}|[0-9a-f]{8,}`)

// meet hears of one point. The process waits there until the connection closes.
func (d *director) meet(conn net.Conn) {
	defer conn.Close()
	var pid int
	var p point
	if _, err := fmt.Fscanf(conn, "%d %q %q\n", &pid, &p.moment, &p.subject); err != nil {
		return // killed as it spoke
	}
	process, err := boot.Of(pid)
	if err != nil {
		return
	}
	if p.moment == "before start" {
		d.wantCommitted(pid)
	}
	p.keeper = pid != d.owner.PID
	p.subject = strings.NewReplacer(d.w.Home(".clawtriage")+"/", "", d.w.Home()+"/", "").Replace(p.subject)
	p.subject = randomName.ReplaceAllString(p.subject, "ID")

	d.mu.Lock()
	defer d.mu.Unlock()
	if p.keeper {
		d.keepers = append(d.keepers, process)
	}
	d.counts[p]++
	p.nth = d.counts[p]
	if d.passed = append(d.passed, p); p != d.cut.point {
		return
	}
	d.reached = true
	if d.cut.victim != theKeeper {
		kill(d.owner)
	}
	if d.cut.victim != theOwner {
		kill(process)
	}
}

// wantCommitted holds invariant 3 at the last moment before a keeper starts its program.
func (d *director) wantCommitted(keeper int) {
	open := openClaims(d.w)
	if !slices.ContainsFunc(open, func(c claims.Claim) bool {
		askedFor := c.Subject == "restore" || c.Subject == "update" // these count no attempt
		repairs := slices.Contains(c.Resources, d.w.Pkg()) && !askedFor
		return c.State == claims.Running && c.Keeper.PID == keeper && (!repairs || c.Attempts > 0)
	}) {
		d.w.T.Errorf("keeper %d launches before its claim and attempt are committed: %+v", keeper, open)
	}
}
