package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// DispatchTime is how long a message may wait for its turn to begin, while no other turn runs.
const DispatchTime = 3 * time.Minute

// Turns is how the Gateway's turns have ended. Its text is not yet redacted.
type Turns struct {
	Answered time.Time // the last that was; zero if none is known
	Failed   int       // those that failed after it and after the Gateway's start
	// Waiting counts the messages since then for which no turn has begun, and Oldest is the first of them.
	Waiting int
	Oldest  time.Time

	started, lastFailed time.Time
	faults              []string // the errors of the latest turn
	firstFault          string   // of the turns before it, since later errors may only be its cooldown
}

// nextTurn makes the errors so far those of an earlier turn.
func (t *Turns) nextTurn() {
	t.firstFault, t.faults = cmp.Or(t.firstFault, cmp.Or(t.faults...)), nil
}

// ReadTurns reads what OpenClaw has stored, and spends nothing. started is when the Gateway did.
func (in *Installation) ReadTurns(ctx context.Context, started time.Time) (t Turns, err error) {
	t.started = started
	type failure struct {
		db statedb.Database
		statedb.Session
	}
	var failures []failure
	isBusy := false
	for _, db := range in.agentStores() {
		sessions, readErr := db.ReadSessions(ctx)
		err = errors.Join(err, readErr)
		for _, s := range sessions {
			switch {
			case s.Status == statedb.SessionDone && s.Ended.After(t.Answered):
				t.Answered = s.Ended
			case s.Status == statedb.SessionRunning && s.Updated.After(started):
				isBusy = true
			case s.HasFailed() && s.Ended.After(started):
				failures = append(failures, failure{db, s})
			}
		}
	}
	var failed []time.Time
	slices.SortFunc(failures, func(a, b failure) int { return a.Ended.Compare(b.Ended) })
	for _, f := range failures {
		t.nextTurn()
		c, readErr := f.db.ReadConversation(ctx, f.Key, "", time.Now())
		err = errors.Join(err, readErr)
		for _, m := range c.Transcript {
			if m.Reply && m.Time.After(t.Answered) {
				t.Answered = m.Time
			}
			if m.Prompt {
				failed = append(failed, m.Time)
				t.nextTurn()
			}
			if m.Time.After(started) && m.Time.After(t.Answered) {
				t.faults = append(t.faults, m.Fault)
			}
		}
		if f.Ended.After(t.Answered) {
			t.faults, t.Failed, t.lastFailed = append(t.faults, f.Error), t.Failed+1, f.Ended
		}
	}
	since := slices.MaxFunc([]time.Time{started, t.Answered}, time.Time.Compare)
	if t.Failed > 0 {
		t.Failed = max(t.Failed, len(slices.DeleteFunc(failed, since.After)))
	}
	if waiting, _ := in.StateDatabase().ReadWaiting(ctx, since); len(waiting) > 0 && !isBusy { // older releases keep none
		t.Waiting, t.Oldest = len(waiting), waiting[0].Received
		if t.isStuck() && t.Oldest.After(t.lastFailed) {
			t.nextTurn()
		}
		t.faults = append(t.faults, waiting[len(waiting)-1].Error)
	}
	t.faults = slices.Compact(slices.DeleteFunc(t.faults, func(fault string) bool { return fault == "" }))
	return t, err
}

// agentStores names each agent's database, also where an older release keeps files in its place.
func (in *Installation) agentStores() (all []statedb.Database) {
	for _, dir := range osutil.Glob(in.StateDir, "agents/*") {
		all = append(all, in.AgentDatabase("agent:"+filepath.Base(dir)+":"))
	}
	for _, db := range in.CoreDatabases() {
		if db.Kind == statedb.AgentDatabase && !slices.Contains(all, db) {
			all = append(all, db)
		}
	}
	return all
}

// TurnsStamp changes when a turn may have ended, or a message come. It opens nothing.
func (in *Installation) TurnsStamp() string {
	stamp := in.StateStamp()
	for _, db := range in.agentStores() {
		stamp += db.SessionsStamp()
	}
	return stamp
}

// HasAnswered reports a turn that was answered since the Gateway's start.
func (t Turns) HasAnswered() bool { return t.Answered.After(t.started) }

func (t Turns) isStuck() bool { return t.Waiting > 0 && time.Since(t.Oldest) >= DispatchTime }

// Trouble says in the errors' own words that turns fail, or is "". Once some have been answered, one failure is no trouble.
func (t Turns) Trouble() string {
	var text string
	haveFailed := t.Failed > 1 || (t.Failed == 1 && !t.HasAnswered())
	switch {
	case t.isStuck() && (!haveFailed || t.Oldest.After(t.lastFailed)):
		text = fmt.Sprintf("messages arrive and are never dispatched (%d so far)", t.Waiting)
	case !haveFailed:
		return ""
	case t.Failed > 1:
		text = fmt.Sprintf("the last %d turns failed", t.Failed)
	default:
		text = "the only turn since the start failed"
	}
	faults := t.faults
	if len(faults) > 2 {
		faults = slices.Compact([]string{faults[0], faults[len(faults)-1]})
	}
	text = strings.Join(append([]string{text}, faults...), ": ")
	switch {
	case t.firstFault == "" || slices.Contains(faults, t.firstFault):
		return text
	case len(faults) == 0 && !t.isStuck(): // nothing shows that the cause has changed
		return text + ": " + t.firstFault
	}
	return text + earlierFault + t.firstFault
}

const earlierFault = "; an earlier turn failed: "

// LatestTrouble leaves out what a text from [Turns.Trouble] says of earlier turns.
func LatestTrouble(text string) string {
	latest, _, _ := strings.Cut(text, earlierFault)
	return latest
}

// keyVariables hold the keys of the providers that take none but a key or a stored login.
var keyVariables = map[string][]string{
	"anthropic": {"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN"}, "openai": {"OPENAI_API_KEY"},
	"google": {"GEMINI_API_KEY", "GOOGLE_API_KEY"}, "openrouter": {"OPENROUTER_API_KEY"}, "xai": {"XAI_API_KEY"},
	"mistral": {"MISTRAL_API_KEY"}, "groq": {"GROQ_API_KEY"}, "deepseek": {"DEEPSEEK_API_KEY"},
}

// Logins names the stored model logins, such as anthropic:default.
func (in *Installation) Logins(ctx context.Context) (names []string) {
	for _, db := range append(in.agentStores(), in.StateDatabase()) {
		names = slices.AppendSeq(names, maps.Keys(db.ReadLogins(ctx)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LacksLogin names the default model's provider if no key or login for it can be found, or returns "".
func (in *Installation) LacksLogin(ctx context.Context) string {
	config := in.Config().known
	model, _ := config.Agents.Defaults.Model.(string)
	choice, _ := config.Agents.Defaults.Model.(map[string]any)
	primary, _ := choice["primary"].(string)
	provider, _, _ := strings.Cut(cmp.Or(model, primary), "/")
	isSet := func(name string) bool { return in.Config().Variable(name) != "" }
	isFor := func(login string) bool { return strings.HasPrefix(login, provider) }
	if keyVariables[provider] == nil || config.Models.Providers[provider].APIKey != nil ||
		slices.ContainsFunc(keyVariables[provider], isSet) || slices.ContainsFunc(in.Logins(ctx), isFor) {
		return ""
	}
	return provider
}
