package liveness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	heartbeatFile = "heartbeat.json"
	beatTimeout   = 10 * time.Second
)

// Beat requests the heartbeat URL, if there is one. A failure is told when it
// begins and is no failure of the run: the monitor is there to notice it.
func Beat(ctx context.Context, h *home.Home, in *openclaw.Installation, tell event.Tell) error {
	if !h.Config.Heartbeat.URL.Given() {
		return nil
	}
	var before, fault string
	record, err := home.LoadOrRebuild(filepath.Join(h.InstallationDir(in), heartbeatFile), version, &before, tell.Warn)
	if err != nil {
		return err
	}
	req, err := request(ctx, h, in)
	if err == nil {
		err = ping(req)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		fault = in.Excerpt(err.Error(), 300)
	}
	if fault != "" && before == "" {
		tell.Warn("the heartbeat failed: " + fault)
	}
	return record.Save(fault)
}

// HeartbeatFault says why the last heartbeat failed, or the next must.
func HeartbeatFault(h *home.Home, in *openclaw.Installation) error {
	if _, err := request(context.Background(), h, in); err != nil {
		return err
	}
	var fault string
	_, err := home.LoadOrRebuild(filepath.Join(h.InstallationDir(in), heartbeatFile), version, &fault, nil)
	if err != nil || fault == "" {
		return err
	}
	return errors.New("the last one failed: " + fault)
}

func request(ctx context.Context, h *home.Home, in *openclaw.Installation) (*http.Request, error) {
	address, err := h.Reveal(h.Config.Heartbeat.URL, in)
	if err != nil {
		return nil, fmt.Errorf("heartbeat.url: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || (req.URL.Scheme != "http" && req.URL.Scheme != "https") {
		return nil, errors.New("heartbeat.url must be an http or https URL")
	}
	return req, nil
}

// ping keeps the URL out of its error. It follows no redirect, which would pass the URL on as Referer.
func ping(req *http.Request) error {
	client := http.Client{
		Timeout:       beatTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // Do's own error names the URL
	}
	_ = resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the monitor answered HTTP %d", resp.StatusCode)
	}
	return nil
}
