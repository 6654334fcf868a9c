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
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// dispatchTime is how long a message may wait for its turn to begin, while no other turn runs.
const dispatchTime = 3 * time.Minute

// Turns is how the Gateway's turns have ended. Its text is not yet redacted.
type Turns struct {
	Answered time.Time // the last that was; zero if none is known
	Failed   int       // those that failed after it and after the Gateway's start
	// EarlierFault is the first error of the failed turns before the latest.
	EarlierFault string
	// Waiting counts the messages since the last answer for which no turn has begun. Stuck means that one is overdue.
	Waiting int
	Stuck   bool

	started, lastFailed time.Time
	stuckIsLatest       bool     // the waiting began after the last failure, so it is the latest trouble
	faults              []string // the errors of the latest turn
}

// ReadTurns reads what OpenClaw has stored, and spends nothing. started is when the Gateway did.
func (in *Installation) ReadTurns(ctx context.Context, started time.Time) (t Turns, err error) {
	t.started = started
	var failures []failedSession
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
				failures = append(failures, failedSession{Session: s, db: db})
			}
		}
	}
	for i, f := range failures {
		c, readErr := f.db.ReadConversation(ctx, f.Key, "", time.Now())
		err, failures[i].transcript = errors.Join(err, readErr), c.Transcript
		for _, m := range c.Transcript {
			if m.Reply && m.Time.After(t.Answered) {
				t.Answered = m.Time
			}
		}
	}
	since := slices.MaxFunc([]time.Time{started, t.Answered}, time.Time.Compare)
	t.countFailures(failures, since)
	if waiting, _ := in.StateDatabase().ReadWaiting(ctx, since); len(waiting) > 0 && !isBusy { // older releases keep none
		oldest := waiting[0].Received
		t.Waiting, t.Stuck = len(waiting), time.Since(oldest) >= dispatchTime
		t.stuckIsLatest = t.Stuck && oldest.After(t.lastFailed)
		if t.stuckIsLatest {
			t.nextTurn()
		}
		for _, w := range waiting {
			t.addFault(w.Error)
		}
	}
	return t, err
}

// A failedSession is one whose last turn failed.
type failedSession struct {
	statedb.Session
	db         statedb.Database
	transcript []statedb.Message
}

// countFailures takes in the turns that failed after a time, oldest first.
func (t *Turns) countFailures(failures []failedSession, since time.Time) {
	failures = slices.DeleteFunc(failures, func(f failedSession) bool { return !f.Ended.After(since) })
	slices.SortFunc(failures, func(a, b failedSession) int { return a.Ended.Compare(b.Ended) })
	prompts := 0
	for _, f := range failures {
		t.nextTurn()
		for _, m := range f.transcript {
			if m.Time.Before(since) {
				continue
			}
			if m.Prompt {
				prompts++
				t.nextTurn()
			}
			t.addFault(m.Fault)
		}
		t.addFault(f.Error)
		t.lastFailed = f.Ended
	}
	t.Failed = max(len(failures), prompts)
}

func (t *Turns) addFault(fault string) {
	if fault != "" {
		t.faults = slices.Compact(append(t.faults, fault))
	}
}

// nextTurn makes the errors so far those of an earlier turn.
func (t *Turns) nextTurn() {
	t.EarlierFault, t.faults = cmp.Or(t.EarlierFault, cmp.Or(t.faults...)), nil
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

// Trouble says in the errors' own words that turns fail, or is "". Once some have been answered, one failure is no trouble.
func (t Turns) Trouble() string {
	var text string
	haveFailed := t.Failed > 1 || (t.Failed == 1 && !t.HasAnswered())
	switch {
	case t.stuckIsLatest || (t.Stuck && !haveFailed):
		text = fmt.Sprintf("messages arrive and are never dispatched (%d so far)", t.Waiting)
	case !haveFailed:
		return ""
	case t.Failed > 1:
		text = fmt.Sprintf("the last %d turns failed", t.Failed)
	default:
		text = "the only turn since the start failed"
	}
	// The first error is the cause while later ones may only be its cooldown.
	faults, latest := t.faults, strings.Join(t.faults, "\n")
	if t.EarlierFault != "" && (aboutTheModel.MatchString(latest) || (latest == "" && !t.Stuck)) {
		faults = slices.Insert(slices.Clone(faults), 0, t.EarlierFault)
	}
	if len(faults) > 2 {
		faults = []string{faults[0], faults[len(faults)-1]}
	}
	return strings.Join(append([]string{text}, slices.Compact(faults)...), ": ")
}

var aboutTheModel = lazyregexp.MustCompile(`(?i)\b(llm|models?|provider|ai service|api key|auth|cooldown)\b`)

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
