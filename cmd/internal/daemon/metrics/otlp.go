package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// sendLimit bounds one export. There is no retry: the next export has fresher figures.
const sendLimit = 3 * time.Second

// otlp returns the sender that the OTEL variables or the configured endpoint ask
// for, or nil. The exporter itself reads those for headers, TLS, compression and timeout.
func otlp(env osutil.Env, configured, version string) sender {
	setting := func(name string) string { return strings.ToLower(strings.TrimSpace(env.Get(name))) }
	exporters := strings.Fields(strings.ReplaceAll(setting("OTEL_METRICS_EXPORTER"), ",", " "))
	named := slices.Contains(exporters, "otlp")
	endpoint := strings.TrimSpace(env.Get("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"))
	base := cmp.Or(strings.TrimSpace(env.Get("OTEL_EXPORTER_OTLP_ENDPOINT")), configured)
	implied := len(exporters) == 0 && endpoint+base != ""
	if setting("OTEL_SDK_DISABLED") == "true" || (!named && !implied) {
		return nil
	}
	endpoint = cmp.Or(endpoint, strings.TrimRight(cmp.Or(base, "http://localhost:4318"), "/")+"/v1/metrics")
	protocol := cmp.Or(setting("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL"), setting("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")

	var exporter *otlpmetrichttp.Exporter
	return func(ctx context.Context, gauges []*gauge) (err error) {
		if protocol != "http/protobuf" {
			return fmt.Errorf("the OTLP protocol %q is not supported: "+
				"set OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf "+
				"and use the collector's HTTP port, usually 4318", protocol)
		}
		// Given a bad URL, the exporter would send to its default instead.
		if err := config.CheckEndpoint("the OTLP endpoint", endpoint); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, sendLimit)
		defer cancel()
		if exporter == nil {
			exporter, err = otlpmetrichttp.New(ctx,
				otlpmetrichttp.WithEndpointURL(endpoint), otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{}))
			if err != nil {
				return err
			}
		}
		origin, err := resource.New(ctx,
			resource.WithAttributes(attribute.String("service.name", "clawtriage"), attribute.String("service.version", version)),
			resource.WithHost(), resource.WithFromEnv())
		if err != nil && !errors.Is(err, resource.ErrPartialResource) {
			return err
		}
		return exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: origin, ScopeMetrics: []metricdata.ScopeMetrics{
			{Scope: instrumentation.Scope{Name: "clawtriage", Version: version}, Metrics: toOTLP(gauges)},
		}})
	}
}

func toOTLP(gauges []*gauge) (all []metricdata.Metrics) {
	now := time.Now()
	for _, g := range gauges {
		var data metricdata.Gauge[float64]
		for _, s := range g.samples {
			var attributes []attribute.KeyValue
			for _, l := range s.labels {
				attributes = append(attributes, attribute.String(l.name, l.value))
			}
			point := metricdata.DataPoint[float64]{Attributes: attribute.NewSet(attributes...), Time: now, Value: s.value}
			data.DataPoints = append(data.DataPoints, point)
		}
		all = append(all, metricdata.Metrics{Name: g.name, Description: g.help, Data: data})
	}
	return all
}
