package change

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// Check measures the installation, and keeps the Node that works. It fails only if ctx ends.
func (s *Site) Check(ctx context.Context, req check.Request) (check.Survey, error) {
	s.Say("Checking the installation...")
	survey := check.Run(ctx, req)
	if ctx.Err() != nil {
		return check.Survey{}, context.Cause(ctx)
	}
	s.CLI = survey.CLI
	return survey, nil
}

// Prove is Check after a change: the plugins and channels in working must work too.
func (s *Site) Prove(ctx context.Context, req check.Request, working []string) (check.Report, error) {
	survey, err := s.Check(ctx, req)
	if err == nil && survey.Status() == check.Unknown && survey.With(check.Unknown)[0].Name != check.Turns {
		req.Memo, req.Limit = nil, 5*req.Limit // a command may have timed out on a busy host
		survey, err = s.Check(ctx, req)
	}
	report := survey.Report
	if err != nil || len(working) == 0 || report.Of(check.RPC).Status != check.Pass {
		return report, err
	}
	s.requireWorking(ctx, &report, working)
	return report, context.Cause(ctx)
}

// WorkedBefore lists the plugins and channels that worked at the last snapshot.
func (s *Site) WorkedBefore() []string {
	upkeep, _, _ := s.Snapshots().Upkeep() // one that cannot be read names none
	return s.Wanted(upkeep.Working)
}

// Wanted keeps of plugins and channels those that the config still asks for.
func (s *Site) Wanted(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !s.CLI.In.Wants(name) })
}

// requireWorking asks last, since a channel may die while the checks run, and more than once, as one may be connecting.
func (s *Site) requireWorking(ctx context.Context, report *check.Report, working []string) {
	const tries = 3
	in, limit := s.CLI.In, s.Home.Config.Checks.Timeout.Duration()
	var health openclaw.Answer
	var lost []string
	for try := range tries {
		health = s.CLI.AskHealth(ctx, limit)
		now := health.Working(in)
		lost = slices.DeleteFunc(slices.Clone(working), func(name string) bool { return slices.Contains(now, name) })
		if len(lost) == 0 {
			return
		}
		if try == 0 && health.Err == nil {
			s.releaseChannels(ctx, lost, limit)
		}
	}
	if health.Err != nil {
		report.Set(check.Check{Name: check.RPC, Status: check.Fail, Detail: in.Excerpt(health.Err.Error(), 400)})
		return
	}
	faults, _ := health.PluginFaults() // the names say enough without them
	for name, kind := range map[check.Name]string{check.Plugins: "plugin ", check.Channels: "channel "} {
		names := slices.DeleteFunc(slices.Clone(lost), func(name string) bool { return !strings.HasPrefix(name, kind) })
		if len(names) == 0 {
			continue
		}
		if name == check.Plugins && len(faults) > 0 {
			names = append(names, "plugin-errors: "+strings.Join(faults, "; "))
		}
		detail := "these worked before, and no longer do: " + strings.Join(names, "; ")
		report.Set(check.Check{Name: name, Status: check.Fail, Detail: in.Excerpt(detail, 400)})
	}
}

// releaseChannels starts those that OpenClaw holds back for five minutes after a crash loop.
func (s *Site) releaseChannels(ctx context.Context, lost []string, limit time.Duration) {
	if state, _ := s.CLI.In.ReadState(ctx); s.Lease == nil || !state.HoldsChannels() {
		return
	}
	for _, name := range lost {
		if id, ok := strings.CutPrefix(name, "channel "); ok {
			params, _ := json.Marshal(map[string]string{"channel": id}) // strings cannot fail
			argv := s.CLI.Argv("gateway", "call", "channels.start", "--params", string(params))
			_, _ = s.CLI.Exec(ctx, s.Lease, limit, time.Second, argv) // the next question shows whether it helped
		}
	}
}
