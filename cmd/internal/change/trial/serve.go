package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// waitDelay is how long a program that has ended may leave its output open.
const waitDelay = time.Second

// A turn is how the Gateway on trial is asked.
type turn struct {
	GatewayPort, ModelPort int
	Token, Agent           string
	Health                 []string // the command that lists its plugins, if they are wanted
	// Patience is the least time that the answer gets. On a slow host it gets ten times what the start took.
	Patience time.Duration
}

// serve runs the Gateway until it has answered. Whoever started us bounds its start.
func (o order) serve(gateway *exec.Cmd, out *complaints) (r result, err error) {
	word := "pong" + strings.ToLower(rand.Text()[:8])
	l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", o.Turn.ModelPort))
	if err != nil {
		return r, err
	}
	defer l.Close()
	go http.Serve(l, stubModel(word)) //nolint:errcheck // it ends with the listener
	began := time.Now()
	if err := gateway.Start(); err != nil {
		return r, err
	}
	alive, died := context.WithCancelCause(context.Background())
	go func() { died(errors.Join(errors.New("it ended"), gateway.Wait())) }()
	// Its state is thrown away, so it needs no orderly stop.
	stop := func() { _ = gateway.Process.Kill(); <-alive.Done() }
	defer stop()

	for {
		if _, err := o.Turn.ask(alive, http.MethodGet, "/readyz", ""); err == nil {
			break
		}
		select {
		case <-alive.Done():
			return result{Fault: explain(out.lines(), context.Cause(alive))}, nil
		case <-time.After(50 * time.Millisecond):
		}
	}
	out.take()
	prompt := fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"ping"}]}`, "openclaw/"+o.Turn.Agent)
	limit := max(o.Turn.Patience, 10*time.Since(began))
	asking, cancel := context.WithTimeoutCause(alive, limit, fmt.Errorf("no answer within %s", limit.Round(time.Second)))
	defer cancel()
	answer, err := o.Turn.ask(asking, http.MethodPost, "/v1/chat/completions", prompt)
	if err == nil && !strings.Contains(answer, word) {
		err = fmt.Errorf("its answer is not the model's: %s", answer)
	}
	if err != nil {
		r.TimedOut = errors.Is(asking.Err(), context.DeadlineExceeded)
		_, _ = o.Turn.ask(asking, http.MethodGet, "/readyz", "") // by then it has logged why
		stop()                                                   // and by then we have read that
		// The stub needs no network, so the errors of a closed one excuse nothing.
		r.Fault = "it cannot answer a turn: " + explain(slices.DeleteFunc(out.lines(), isOffline), err)
		return r, nil
	}
	if o.Turn.Health != nil {
		r.Health, _ = o.command(o.Turn.Health).Output() // what it printed is judged
	}
	return r, nil
}

func (t *turn) ask(ctx context.Context, method, path, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, fmt.Sprint("http://127.0.0.1:", t.GatewayPort, path), strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+t.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, 16<<10))
	if resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return string(answer), err
}

// stubModel streams one word in OpenAI's chat format, whatever it is asked.
func stubModel(word string) http.HandlerFunc {
	const chunk = `data: {"id":"trial","object":"chat.completion.chunk","model":"stub","choices":[{"index":0,%s}]}` + "\n\n"
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, chunk+chunk+"data: [DONE]\n\n",
			`"delta":{"role":"assistant","content":"`+word+`"}`, `"delta":{},"finish_reason":"stop"`)
	}
}
