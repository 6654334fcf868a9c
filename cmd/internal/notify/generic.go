package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A document is an event as a webhook or a command gets it.
type document struct {
	Version int `json:"version"`
	Event
	Host    string `json:"host"`
	Profile string `json:"profile"`
}

func (a access) document(e Event) document {
	host, _ := os.Hostname() // only a label
	e.Telegram = Extras{}
	return document{Version: 1, Event: e, Host: host, Profile: a.in.Profile}
}

// Origin says who is speaking, for a chat that hears from several installations.
func Origin(in *openclaw.Installation) string {
	host, _ := os.Hostname() // only a label
	if in.Profile != "" {
		host += " (" + in.Profile + ")"
	}
	return "clawtriage on " + host
}

func (a access) webhook() (sender, error) {
	c := a.home.Config.Notify.Webhook
	api, err := a.hook("the url", c.URL)
	if err == nil && c.Token.Given() {
		api.scheme = "Bearer"
		api.token, err = a.home.Reveal(c.Token, a.in)
	}
	return func(ctx context.Context, m Message) (string, error) {
		_, err := api.post(ctx, a.document(m.Event))
		return "", err
	}, err
}

func (a access) command() (sender, error) {
	argv := a.home.Config.Notify.Command
	program := argv[0]
	if strings.HasPrefix(program, "~") {
		program = osutil.Absolute(program, a.in.Home)
	}
	path, err := exec.LookPath(program)
	return func(ctx context.Context, m Message) (string, error) {
		input, err := json.Marshal(a.document(m.Event))
		if err != nil {
			return "", err
		}
		stderr := keeper.Head{Max: maxAnswer}
		result, err := keeper.Run(ctx, nil, keeper.Spec{
			Path: path, Args: argv[1:], Env: a.in.Env, Grace: 2 * time.Second,
			Stdin: bytes.NewReader(append(input, '\n')), Stderr: &stderr,
		})
		if err == nil && (result.Status() != 0 || result.Stopped) {
			said, _ := stderr.Kept()
			err = fmt.Errorf("the command exited with status %d. %s", result.Status(), said)
		}
		return "", err
	}, err
}
