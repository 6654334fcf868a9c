package keeper

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
)

// As a process under test, this binary starts a child, prints its PID, and then exits or idles.
func TestMain(m *testing.M) {
	Main()
	if len(os.Args) < 3 || os.Args[1] != "play" {
		os.Exit(m.Run())
	}
	if os.Args[2] != "child" {
		child := exec.Command(os.Args[0], "play", "child")
		if child.Start() != nil {
			os.Exit(1)
		}
		fmt.Println(child.Process.Pid)
		_, _ = os.Stdin.Read(make([]byte, 1)) // until the test has seen the child
	}
	if os.Args[2] == "exits" {
		os.Exit(7)
	}
	time.Sleep(time.Minute)
}

func TestJobEndsWhatTheProgramLeft(t *testing.T) {
	check := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, role := range []string{"exits", "idles"} {
		t.Run(role, func(t *testing.T) {
			self, err := os.Executable()
			check(t, err)
			lease, err := claims.Open(t.TempDir(), claims.Options{}).Acquire(t.Context(), claims.Request{Installation: "main"})
			check(t, err)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			input, keyboard := io.Pipe()
			screen, output := io.Pipe()
			spec := Spec{Path: self, Args: []string{"play", role}, Stdin: input, Stdout: output, Grace: 100 * time.Millisecond}
			tree, err := Start(ctx, lease, spec)
			check(t, err)
			line, err := bufio.NewReader(screen).ReadString('\n')
			check(t, err)
			pid, err := strconv.Atoi(strings.TrimSpace(line))
			check(t, err)
			child, err := boot.Of(pid)
			check(t, err)

			if check(t, keyboard.Close()); role == "idles" {
				stop()
			}
			got, err := tree.Wait()
			check(t, err)
			if got.Proof != claims.ProofStrong || got.Stopped != (role == "idles") || (role == "exits" && got.ExitCode != 7) {
				t.Errorf("result: %+v", got)
			}
			if liveness, why := child.Liveness(); liveness != boot.Dead {
				t.Errorf("the child is %s: %s", liveness, why)
			}
			check(t, lease.Release(t.Context(), "done"))
		})
	}
}
