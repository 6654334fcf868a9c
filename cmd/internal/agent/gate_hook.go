package agent

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// gateEnv tells a hook where to ask: a loopback port, a colon and the turn's pass.
	gateEnv = "CLAWTRIAGE_GUARD"
	// HookArg is the one argument that makes this program Codex's hook.
	HookArg  = "__guard-hook"
	askLimit = time.Minute
	maxAsk   = 64 << 20 // bytes
)

// A question and its Decision are one JSON object each, on a connection of their own.
type question struct {
	Pass string `json:"pass"`
	ToolUse
}

// Listen answers hooks until the gate closes, and returns the variable that leads them here.
func (g *Gate) Listen() (env string, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", g.Unguarded(err.Error())
	}
	pass := rand.Text()
	open, shut := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				_ = listener.Close() // so that hooks fail, rather than wait
				return
			}
			serving.Go(func() {
				defer conn.Close()
				defer context.AfterFunc(open, func() { _ = conn.Close() })()
				g.serve(conn, pass)
			})
		}
	})
	g.OnClose(func() {
		shut()
		_ = listener.Close()
		serving.Wait()
	})
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return gateEnv + "=" + port + ":" + pass, err
}

// serve gives no answer to what it cannot read, and a hook takes that as a veto.
func (g *Gate) serve(conn net.Conn, pass string) {
	_ = conn.SetReadDeadline(time.Now().Add(askLimit))
	var q question
	if json.NewDecoder(io.LimitReader(conn, maxAsk)).Decode(&q) != nil || subtle.ConstantTimeCompare([]byte(q.Pass), []byte(pass)) != 1 {
		return
	}
	d := Decision{Allow: true}
	if q.Tool == "" {
		g.Load()
	} else {
		d = g.DecideUse(q.ToolUse)
	}
	_ = json.NewEncoder(conn).Encode(d)
}

// Ask asks the guard of the turn that this process runs in about a call. If the
// guard does not answer, the call is refused.
func Ask(u ToolUse) Decision {
	silent := refuse("it did not answer")
	port, pass, _ := strings.Cut(os.Getenv(gateEnv), ":")
	conn, err := net.DialTimeout("tcp4", "127.0.0.1:"+port, askLimit)
	if err != nil {
		return silent
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(askLimit))
	var d Decision
	switch {
	case json.NewEncoder(conn).Encode(question{pass, u}) != nil || json.NewDecoder(conn).Decode(&d) != nil:
		return silent
	case d.Allow:
		return d
	}
	return refuse(strings.TrimPrefix(d.Reason, VetoPrefix))
}

// HookMain answers for one call and exits if this process was started as
// Codex's hook, and otherwise returns at once.
func HookMain() {
	if len(os.Args) != 2 || os.Args[1] != HookArg {
		return
	}
	var u ToolUse
	d := refuse("the call could not be read")
	if json.NewDecoder(os.Stdin).Decode(&u) == nil {
		d = Ask(u)
	}
	if !d.Allow {
		fmt.Fprintln(os.Stderr, d.Reason)
		os.Exit(2)
	}
	os.Exit(0)
}

//go:embed ask.js
var askScript string

// Script saves a JavaScript hook for the length of the turn, and listens for it.
func (g *Gate) Script(source string) (path, env string, err error) {
	dir, err := os.MkdirTemp("", "clawtriage-guard-")
	if err != nil {
		return "", "", g.Unguarded(err.Error())
	}
	g.OnClose(func() { _ = os.RemoveAll(dir) })
	path = filepath.Join(dir, "guard.mjs")
	if err := os.WriteFile(path, []byte(askScript+source), 0o600); err != nil {
		return "", "", g.Unguarded(err.Error())
	}
	env, err = g.Listen()
	return path, env, err
}
