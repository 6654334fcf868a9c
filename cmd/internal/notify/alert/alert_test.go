package alert

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestOnlyNewAbortsAreTold(t *testing.T) {
	t.Parallel()
	dir, bot := t.TempDir(), notifytest.NewTelegram(t)
	env := osutil.Env{"HOME=" + dir, home.Variable + "=" + dir}
	must(0, queue.WriteFile(filepath.Join(dir, "config.json5"),
		fmt.Appendf(nil, `{notify: {telegram: {chat: 1, token: %q, baseUrl: %q}}}`, bot.Token, bot.URL)))
	h, in := must(home.Open(env)), must(openclaw.Select(openclaw.Selector{}, env))
	var recorded []stalls.Abort
	record := func(name string, age time.Duration) {
		recorded = append([]stalls.Abort{{ID: name, SessionKey: name, Time: time.Now().Add(-age)}}, recorded...)
		file := must(home.Load(filepath.Join(h.InstallationDir(in), "stalls.json"), 1, &struct{}{}))
		must(0, file.Save(map[string]any{"aborts": recorded}))
	}
	record("before", time.Minute)
	run := New(h, in, "", func(item event.Item) { t.Error(item.Text) }).Run
	record("ancient", 48*time.Hour)
	record("earlier", time.Second)
	record("latest", 0)
	must(0, run(t.Context()))
	must(0, run(t.Context()))
	if got := bot.Texts(); len(got) != 1 || !strings.Contains(got[0], "in latest at") || !strings.Contains(got[0], "Other runs aborted: 1.") {
		t.Errorf("sent %q", got)
	}
}
