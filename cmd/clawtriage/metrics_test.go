//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestTextfileAndCollectorAgree(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/base/v1/metrics" && r.Header.Get("X-Team") == "ops" {
			bodies <- must(io.ReadAll(r.Body))
		}
	}))
	defer server.Close()
	w.configure(map[string]any{"metrics.textfileDir": "~/prom", "metrics.otlpEndpoint": server.URL + "/base/"})
	w.env = w.env.With("OTEL_EXPORTER_OTLP_HEADERS", "x-team=ops").With("OTEL_SERVICE_NAME", "mine")
	out := w.run("once", "--repair")
	inc := w.want(incident.Repaired, 1)

	files := must(filepath.Glob(w.home("prom/*")))
	if len(files) != 1 || must(os.Stat(files[0])).Mode() != 0o644 || len(bodies) != 1 {
		t.Fatalf("files %q and %d exports\n%s", files, len(bodies), out)
	}
	text := read(files[0])
	own := fmt.Sprintf(`{installation=%q,profile="default"`, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(files[0]), "clawtriage-"), ".prom"))
	wantText(t, text, "clawtriage_incidents"+own+`,cause="`+string(inc.Cause)+`",state="repaired"} 1`+"\n",
		"clawtriage_attempts"+own+"} 1\n", "clawtriage_queue_depth"+own+"} 0\n", "clawtriage_fenced_claims"+own+"} 0\n",
		"clawtriage_cost_usd"+own+"} 0.", "clawtriage_unreadable_stores"+own+"} 0\n", "clawtriage_last_run_timestamp_seconds"+own+"} ")

	var request collector.ExportMetricsServiceRequest
	must(0, proto.Unmarshal(<-bodies, &request))
	wantText(t, request.ResourceMetrics[0].Resource.String(), `"mine"`, "host.name")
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

// Invariant 8, and a collector's trouble is not ours.
func TestCollectorSwitchesAndFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var requests, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	on := w.env.With("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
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
		w.env = on.With(step.variable, step.value)
		status.Store(step.status)
		out := w.run("once")
		if got := requests.Swap(0); got != step.requests || !strings.Contains(out, step.warning) || (out == "") != (step.warning == "") {
			t.Errorf("%+v: %d requests, and printed %q", step, got, out)
		}
	}
}

func TestWatchLogs(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	wantText(t, w.start("watch", "--log-format", "xml").wait(1), "text or json")
	p := w.start("watch", "--json", "--log-format", "json")
	w.awaitOutput(p, "is handed-off")
	p.signal(syscall.SIGTERM)
	p.wait(0)
	var record, summary struct{ Level, Incident, ID, State string }
	for line := range strings.Lines(read(p.stderr)) {
		must(0, json.Unmarshal([]byte(line), &record))
	}
	for line := range strings.Lines(read(p.stdout)) {
		must(0, json.Unmarshal([]byte(line), &summary))
	}
	if record.Level != "WARN" || record.Incident != summary.ID || summary.State != "handed-off" {
		t.Error(p.output())
	}
}
