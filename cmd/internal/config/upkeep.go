package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// maxRetentionDays keeps an age within a time.Duration.
const maxRetentionDays = 36500

// Retention says how much of what has settled is kept. Passing either limit prunes.
type Retention struct {
	Days  float64 `json:"days" help:"How long settled records are kept"`
	Count int     `json:"count" help:"How many of each kind"`
}

// Metrics says where metrics go. Both are off when empty.
type Metrics struct {
	TextfileDir  string `json:"textfileDir" help:"node_exporter's textfile folder"`
	OTLPEndpoint string `json:"otlpEndpoint" help:"An OpenTelemetry collector's URL"`
}

func (m Metrics) check(f *faults) {
	f.need(m.TextfileDir == "" || filepath.IsAbs(m.TextfileDir) || strings.HasPrefix(m.TextfileDir, "~/"),
		"metrics.textfileDir must be an absolute path, or start with ~/")
	if m.OTLPEndpoint != "" {
		*f = append(*f, CheckEndpoint("metrics.otlpEndpoint", m.OTLPEndpoint))
	}
}

// CheckEndpoint requires a collector's URL. Its error leaves out the value, which may hold a password.
func CheckEndpoint(name, value string) error {
	if u, err := url.Parse(value); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return errors.New(name + " must be an http or https URL, such as http://localhost:4318")
	} else if u.User != nil {
		return errors.New(name + " must hold no password: use OTEL_EXPORTER_OTLP_HEADERS")
	}
	return nil
}
