//go:build unix

package daemon_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestTextfileAndCollectorAgree(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Fix: true})
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/base/v1/metrics" && r.Header.Get("X-Team") == "ops" {
			bodies <- e2etest.Must(io.ReadAll(r.Body))
		}
	}))
	defer server.Close()
	w.Configure(map[string]any{"metrics.textfileDir": "~/prom", "metrics.otlpEndpoint": server.URL + "/base/"})
	w.Env = w.Env.With("OTEL_EXPORTER_OTLP_HEADERS", "x-team=ops").With("OTEL_SERVICE_NAME", "mine")
	out := w.Run("once", "--repair")
	inc := w.Want(incident.Repaired, 1)

	files := e2etest.Must(filepath.Glob(w.Home("prom/*")))
	if len(files) != 1 || e2etest.Must(os.Stat(files[0])).Mode() != 0o644 || len(bodies) != 1 {
		t.Fatalf("files %q and %d exports\n%s", files, len(bodies), out)
	}
	text := e2etest.Read(files[0])
	own := fmt.Sprintf(`{installation=%q,profile="default"`, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(files[0]), "clawtriage-"), ".prom"))
	e2etest.WantText(t, text, "clawtriage_incidents"+own+`,cause="`+string(inc.Cause)+`",state="repaired"} 1`+"\n",
		"clawtriage_attempts"+own+"} 1\n", "clawtriage_queue_depth"+own+"} 0\n", "clawtriage_fenced_claims"+own+"} 0\n",
		"clawtriage_cost_usd"+own+"} 0.", "clawtriage_unreadable_stores"+own+"} 0\n", "clawtriage_last_run_timestamp_seconds"+own+"} ")

	var request collector.ExportMetricsServiceRequest
	e2etest.Must(0, proto.Unmarshal(<-bodies, &request))
	e2etest.WantText(t, request.ResourceMetrics[0].Resource.String(), `"mine"`, "host.name")
	var sent, written []string
	for _, m := range request.ResourceMetrics[0].ScopeMetrics[0].Metrics {
		for _, point := range m.GetGauge().DataPoints {
			sent = append(sent, m.Name+" "+strconv.FormatFloat(point.GetAsDouble(), 'f', -1, 64))
		}
	}
	for line := range strings.Lines(text) {
		if name, rest, isSample := strings.Cut(strings.TrimSpace(line), "{"); isSample {
			written = append(written, name+rest[strings.LastIndex(rest, " "):])
		}
	}
	if !slices.Equal(sent, written) {
		t.Errorf("sent %q, wrote %q", sent, written)
	}
}

func TestMetricsShowAnOutageAndTheSnapshot(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	w.Configure(map[string]any{"metrics.textfileDir": "~/prom", "checks.outageSec": 0.001})
	w.Run("snapshot")
	want := func(samples string) {
		t.Helper()
		w.Run("once")
		text := e2etest.Read(e2etest.Must(filepath.Glob(w.Home("prom/*")))[0])
		for sample := range strings.FieldsSeq(samples) {
			name, value, _ := strings.Cut(sample, "=")
			if !regexp.MustCompile(`(?m)^clawtriage_` + name + `\{.*\} ` + value + `$`).MatchString(text) {
				t.Errorf("no %s in:\n%s", sample, text)
			}
		}
	}
	want(`gateway_up=1 snapshot_age_seconds=\d+`)
	e2etest.Write(w.Fake("gateway"), "")
	w.Run("once")
	want(`gateway_up=0 outage_seconds=[\d.]+`)
}

// Invariant 8, and a collector's trouble is not ours.
func TestCollectorSwitchesAndFaults(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	var requests, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	on := w.Env.With("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	for _, step := range []struct {
		variable, value  string
		status, requests int32
		warning          string
	}{
		{"OTEL_SDK_DISABLED", "TRUE", 200, 0, ""},
		{"OTEL_METRICS_EXPORTER", "none", 200, 0, ""},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 200, 0, "http/protobuf"},
		{"OTEL_METRICS_EXPORTER", "otlp", 200, 1, ""},
		{"OTEL_METRICS_EXPORTER", "", 503, 1, "metrics were not sent"},
		{"OTEL_METRICS_EXPORTER", "", 503, 1, ""},
		{"OTEL_METRICS_EXPORTER", "", 200, 1, ""},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", server.Listener.Addr().String(), 200, 0, "must be an http or https URL"},
	} {
		w.Env = on.With(step.variable, step.value)
		status.Store(step.status)
		out := w.Run("once")
		if got := requests.Swap(0); got != step.requests || !strings.Contains(out, step.warning) || (out == "") != (step.warning == "") {
			t.Errorf("%+v: %d requests, and printed %q", step, got, out)
		}
	}
}

func TestWatchLogs(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	e2etest.WantText(t, w.Start("watch", "--log-format", "xml").Wait(1), "text or json")
	p := w.Start("watch", "--json", "--log-format", "json")
	w.AwaitOutput(p, "is handed-off")
	p.Signal(syscall.SIGTERM)
	p.Wait(0)
	var record, summary struct{ Level, Incident, ID, State string }
	for line := range strings.Lines(e2etest.Read(p.Stderr)) {
		e2etest.Must(0, json.Unmarshal([]byte(line), &record))
	}
	for line := range strings.Lines(e2etest.Read(p.Stdout)) {
		e2etest.Must(0, json.Unmarshal([]byte(line), &summary))
	}
	if record.Level != "WARN" || record.Incident != summary.ID || summary.State != "handed-off" {
		t.Error(p.Output())
	}
}
