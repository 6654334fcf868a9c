package home

import (
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// Config is config.json5. Flags beat it. docs/config.md describes each key.
type Config struct {
	OpenClaw struct {
		Path string `json:"path"`
		Node string `json:"node"`
	} `json:"openclaw"`
	Checks struct {
		Timeout Seconds `json:"timeoutSec"`
		Outage  Seconds `json:"outageSec"`
	} `json:"checks"`
	Repair struct {
		Agent     string  `json:"agent"`
		Timeout   Seconds `json:"timeoutSec"`
		Grace     Seconds `json:"graceSec"`
		Remedies  bool    `json:"remedies"`
		Reinstall bool    `json:"reinstall"`
	} `json:"repair"`
	Claims struct {
		RequireProof bool `json:"requireProof"`
	} `json:"claims"`
}

// Seconds is a duration as config states it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// within checks that s is positive and at most limit.
func (s Seconds) within(key string, limit Seconds) error {
	if s <= 0 || s > limit {
		return fmt.Errorf("%s must be more than 0 and at most %.0f", key, float64(limit))
	}
	return nil
}

const day Seconds = 24 * 60 * 60

func defaults() Config {
	var c Config
	c.Checks.Timeout = 120
	c.Checks.Outage = 300
	c.Repair.Timeout = 600
	c.Repair.Grace = 30
	c.Repair.Remedies = true
	return c
}

func (c Config) validate() error {
	errs := []error{
		c.Checks.Timeout.within("checks.timeoutSec", day),
		c.Checks.Outage.within("checks.outageSec", day),
		c.Repair.Timeout.within("repair.timeoutSec", 600),
		c.Repair.Grace.within("repair.graceSec", 30),
	}
	if c.Repair.Agent != "" {
		if _, err := agent.Parse(c.Repair.Agent); err != nil {
			errs = append(errs, fmt.Errorf("repair.agent: %w", err))
		}
	}
	return errors.Join(errs...)
}
