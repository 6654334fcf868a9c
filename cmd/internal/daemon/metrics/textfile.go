package metrics

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// exposition is Prometheus's text format, without the timestamps that node_exporter refuses.
func exposition(gauges []*gauge) string {
	var b strings.Builder
	for _, g := range gauges {
		fmt.Fprintf(&b, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.name, g.help)
		for _, s := range g.samples {
			pairs := make([]string, len(s.labels))
			for i, l := range s.labels {
				pairs[i] = l.name + `="` + labelEscaper.Replace(l.value) + `"`
			}
			fmt.Fprintf(&b, "%s{%s} %s\n", g.name, strings.Join(pairs, ","), strconv.FormatFloat(s.value, 'f', -1, 64))
		}
	}
	return b.String()
}

// writeTextfile replaces the file atomically. Unlike our other files it is
// world-readable, because node_exporter runs as a user of its own.
func (e *Exporter) writeTextfile(_ context.Context, gauges []*gauge) error {
	user, err := osutil.UserHome(e.in.Env)
	if err != nil {
		return err
	}
	dir := osutil.Absolute(e.home.Config.Metrics.TextfileDir, user)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".clawtriage-*.tmp") // only *.prom is collected
	if err != nil {
		return err
	}
	_, err = draft.WriteString(exposition(gauges))
	if err = errors.Join(err, draft.Chmod(0o644), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), filepath.Join(dir, "clawtriage-"+installationID(e.home, e.in)+".prom"))
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}
