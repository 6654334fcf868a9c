package boot

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("BOOT_TEST_CHILD") != "" {
		fmt.Print("!")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// child starts a process that lives until it is killed or the test ends.
func child(t *testing.T, value string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), "BOOT_TEST_CHILD="+value)
	must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	must(0, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	must(out.Read(make([]byte, 1)))
	return cmd
}

// Invariant 2: only proof makes a process dead.
func TestLiveness(t *testing.T) {
	for _, tc := range []struct {
		name   string
		edit   func(*Instance)
		want   Liveness
		reason string
	}{
		{"self", func(*Instance) {}, Alive, "running"},
		{"renamed host, same boot", func(in *Instance) { in.Hostname = "other" }, Alive, "running"},
		{"reused PID", func(in *Instance) { in.Start += "1" }, Dead, "another process"},
		{"reboot", func(in *Instance) { in.BootID = "old" }, Dead, "rebooted"},
		{"no boot ID", func(in *Instance) { in.BootID = "" }, Unknown, "no boot ID"},
		{"namesake", func(in *Instance) { in.BootID, in.Machine = "b", "other" }, Unknown, "another machine"},
		{"PID namespace", func(in *Instance) { in.PIDNamespace, in.Start = "pid:[1]", "1" }, Unknown, "PID namespace"},
		{"time namespace", func(in *Instance) { in.TimeNamespace, in.Start = "time:[1]", "1" }, Unknown, "time namespace"},
		{"no start", func(in *Instance) { in.Start = "" }, Unknown, "no start"},
		{"PID 0", func(in *Instance) { in.PID = 0 }, Unknown, "valid PID"},
		{"negative PID", func(in *Instance) { in.PID = -1 }, Unknown, "valid PID"},
	} {
		in := must(Self())
		tc.edit(&in)
		if got, why := in.Liveness(); got != tc.want || !strings.Contains(why, tc.reason) {
			t.Errorf("%s: %s (%s), want %s (%s)", tc.name, got, why, tc.want, tc.reason)
		}
	}
}

func TestSameStart(t *testing.T) {
	for recorded, want := range map[string]bool{
		"1700000000.000042": true, "1700000000": true,
		"1700000000.000043": false, "1700000001": false, "170000000": false,
	} {
		if got := sameStart(recorded, "1700000000.000042"); got != want {
			t.Errorf("sameStart(%s) = %v", recorded, got)
		}
	}
}

func TestAnotherProcess(t *testing.T) {
	value := rand.Text()
	cmd := child(t, value)
	in := must(Of(cmd.Process.Pid))
	if got, why := in.Liveness(); got != Alive || !strings.HasPrefix(in.Name(), "boot") {
		t.Fatalf("running child: %s (%s), named %q", got, why, in.Name())
	}
	t.Setenv("HOST_PROC", t.TempDir())
	if got := must(Carrying("BOOT_TEST_CHILD", value)); !slices.Equal(got, []int{in.PID}) {
		t.Errorf("Carrying = %v, want %d", got, in.PID)
	}
	if got := must(Carrying("BOOT_TEST_CHILD", value[1:])); len(got) > 0 {
		t.Errorf("another value matched %v", got)
	}
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if got, why := in.Liveness(); got != Dead || in.Name() != "" {
		t.Errorf("killed child: %s (%s), named %q", got, why, in.Name())
	}
	if _, err := Of(in.PID); err == nil {
		t.Error("Of found a dead process")
	}
}

func TestOnlyAMacIsKnownUnderAnotherHostname(t *testing.T) {
	before := Instance{Machine: "id", Hostname: "home"}
	for _, tc := range []struct {
		system string
		now    Instance
		same   bool
	}{
		{"darwin", Instance{Machine: "id", Hostname: "cafe"}, true},
		{"darwin", Instance{Machine: "other", Hostname: "home"}, false},
		{"linux", Instance{Machine: "id", Hostname: "clone"}, false},
		{"linux", before, true},
	} {
		if before.sameMachine(tc.now, tc.system) != tc.same {
			t.Errorf("%+v: got the opposite", tc)
		}
	}
	if (Instance{Hostname: "home"}).sameMachine(Instance{Hostname: "cafe"}, "darwin") {
		t.Error("two Macs with no ID pass for one")
	}
}
