package repair

import (
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A given changes the facts of a fresh invalid-config failure, seen by once --repair.
type given func(*facts)

func freshFacts() facts {
	now := time.Date(2026, 9, 20, 3, 0, 0, 0, time.UTC)
	f := facts{now: now, options: Options{Repair: true}, stamp: "basis", settingsHash: "settings"}
	f.config.Repair.Remedies = true
	f.inc = incident.New("abc", "/state", now.Add(-time.Minute))
	f.inc.Failure.Kind = openclaw.UpdateFailure
	f.inc.Diagnosis = cause.Diagnosis{Cause: cause.InvalidConfig}
	f.gateway = gatewayFacts{expected: check.Expectation{Running: true}, managed: true}
	return f
}

func all(givens ...given) given {
	return func(f *facts) {
		for _, g := range givens {
			g(f)
		}
	}
}

func state(s incident.State) given { return func(f *facts) { f.inc.State = s } }

func report(status check.Status, names ...check.Name) given {
	return func(f *facts) {
		f.inc.Report = &check.Report{}
		for _, name := range names {
			f.inc.Report.Checks = append(f.inc.Report.Checks, check.Check{Name: name, Status: status})
		}
		f.inc.Report.Checks = append(f.inc.Report.Checks, check.Check{Name: check.CLI, Status: check.Pass})
	}
}

func failing(names ...check.Name) given { return report(check.Fail, names...) }

func claimed(c claims.Claim) given { return func(f *facts) { f.claims = append(f.claims, c) } }

func liveClaimOn(subject string) given {
	return claimed(claims.Claim{Subject: subject, State: claims.Running, Owner: claims.Process{Liveness: boot.Alive}})
}

func pastAttempt(a incident.Attempt) given {
	return func(f *facts) { f.inc.Attempts = append(f.inc.Attempts, a) }
}

func downFor(d time.Duration) given { return func(f *facts) { f.inc.Down = f.now.Add(-d) } }

func checkedAgo(ago time.Duration) given {
	return func(f *facts) {
		f.inc.Recheck = incident.Recheck{InstallStamp: f.stamp, Terms: f.settingsHash, Last: f.now.Add(-ago)}
	}
}

var (
	withClaim = all(state(incident.Working), func(f *facts) { f.hasClaim = true })
	broken    = all(withClaim, failing(check.Doctor), func(f *facts) {
		f.found.Config = remedy.Config{Outdated: true, Parses: true, Verdict: mend.Verdict{Fault: "line 1"}}
	})
	gatewayDown         = all(withClaim, failing(check.Gateway), diagnosed(cause.Unknown))
	attempting    given = all(pastAttempt(incident.Attempt{}), func(f *facts) { f.inAttempt = true })
	remediesSpent       = all(broken, attempting, after(fixDoctor), func(f *facts) { f.found.Steps[0].Start = false })
	handedOff           = all(state(incident.HandedOff), checkedAgo(time.Minute))
	healthy             = report(check.Pass)
	fenced              = claimed(claims.Claim{ID: "fence", State: claims.Fenced})

	stillDown = all(gatewayDown, state(incident.Unrepaired), pastAttempt(incident.Attempt{Checked: true}), func(f *facts) { f.repeats = true })

	agentsSpent given = func(f *facts) { f.launches = maxLaunches }
	updating    given = func(f *facts) { f.updater = &openclaw.Busy{Live: true} }
	newer       given = func(f *facts) { f.newest = intake.Newest{ID: "new", Time: f.now} }
	noRepair    given = func(f *facts) { f.options.Repair = false }
	noRemedies  given = func(f *facts) { f.config.Repair.Remedies = false }
	agentRan    given = func(f *facts) { f.inc.LastAttempt().Agent, f.found.Steps = "claude", nil }
)

func diagnosed(id cause.ID) given { return func(f *facts) { f.inc.Diagnosis.Cause = id } }

func handedOffAs(why reason) step { return do(handOff).because(why) }

type row struct {
	when  string
	given given
	then  step
}

// The policy of a repair, in the order in which an incident meets it.
var holdPolicy = []row{
	{"the failure is new", all(), do(goOn)},
	{"another process has claimed this incident", liveClaimOn("abc"), do(leave)},
	{"another process has claimed the installation", liveClaimOn("other"), do(wait).because(othersAtWork)},
	{"OpenClaw is updating", updating, do(wait).because(othersAtWork)},
	{"OpenClaw is updating, and a newer failure came", all(updating, newer), do(goOn)},

	{"nothing changed since the handoff", handedOff, do(leave)},
	{"an hour passed since the handoff", all(handedOff, checkedAgo(time.Hour)), do(goOn)},
	{"the installation changed", all(handedOff, func(f *facts) { f.stamp = "new" }), do(goOn)},
	{"the repair's settings changed", all(handedOff, func(f *facts) { f.settingsHash = "new" }), do(goOn)},
	{"it has stayed down for as long again", all(stillDown, checkedAgo(2*time.Minute), downFor(4*time.Minute)), do(goOn)},
	{"it has not yet", all(stillDown, checkedAgo(2*time.Minute), downFor(5*time.Minute)), do(leave)},
	{"it has been down for days, and an hour passed", all(stillDown, checkedAgo(time.Hour), downFor(72*time.Hour),
		func(f *facts) { f.inc.Recheck.Count = 5 }), do(goOn)},
	{"its port was freed", all(stillDown, checkedAgo(0), func(f *facts) { f.hostCleared = true }), do(goOn)},
	{"its fence was lifted", all(handedOff, func(f *facts) { f.blockerLifted = true }), do(goOn)},
}

var checkPolicy = []row{
	{"consent comes after the attempt", all(state(incident.Unrepaired), consenting,
		pastAttempt(incident.Attempt{LackedConsent: true}), func(f *facts) { f.options.Restore = true }),
		do(retry).because(consentGiven)},
	{"a fence refuses the claim", fenced, do(goOn)},
	{"it was closed before we held it", all(state(incident.Dismissed)), do(leave)},
	{"its worker died before the attempt", all(state(incident.Working)), do(requeue).because(diedBeforeAttempt)},
	{"its worker died in the attempt", all(state(incident.Working), pastAttempt(incident.Attempt{})),
		do(adoptAttempt).because(diedInAttempt)},
	{"its worker died, and the keeper lives", all(state(incident.Working), liveClaimOn("abc")), do(leave)},
	{"a newer failure came", all(newer), do(supersede).because(newerFailure)},
	{"a run with --repair finds it handed off", all(state(incident.HandedOff)),
		do(requeue).because(offeredForRepair)},
	{"a run without finds it handed off", all(state(incident.HandedOff), noRepair), do(goOn)},
	{"it is handed off, and OpenClaw is updating", all(state(incident.HandedOff), noRepair, updating), do(leave)},
	{"it is queued", all(), do(goOn)},
}

var repairPolicy = []row{
	{"it is checked behind a fence", all(fenced, failing(check.Doctor)), handedOffAs(blockedByClaim)},
	{"its attempt ended unchecked", all(state(incident.Unrepaired), pastAttempt(incident.Attempt{}), healthy),
		do(judgeAttempt)},
	{"it is unrepaired and still fails", all(state(incident.Unrepaired), failing(check.Doctor)), do(leave)},
	{"it is unrepaired, and someone mended it", all(state(incident.Unrepaired), healthy), do(resolve)},
	{"a run without --repair would blur the reason", all(handedOff, noRepair, failing(check.Doctor)), do(leave)},

	{"an update began during the checks", all(broken, updating), do(wait).because(othersAtWork)},
	{"a newer failure came during the checks", all(broken, newer), do(supersede).because(newerFailure)},
	{"the checks pass", all(withClaim, healthy), do(resolve)},
	{"they pass, and the update is incomplete",
		all(withClaim, healthy, func(f *facts) { f.inc.Update = incident.Incomplete }), handedOffAs(checksPass)},
	{"an updater cannot be verified", all(broken, func(f *facts) { f.updater = &openclaw.Busy{} }),
		handedOffAs(updaterMayBeAtWork)},
	{"no repair was asked for", all(broken, noRepair), handedOffAs(repairNotAsked)},
	{"it has had its attempt", all(broken, pastAttempt(incident.Attempt{})), handedOffAs(attemptSpent)},
	{"its earlier record is lost", all(broken, func(f *facts) { f.inc.Refiled = true }), handedOffAs(recordLost)},
	{"the user declined", all(broken, func(f *facts) { f.inc.Declined = true }), handedOffAs(declinedRepair)},
	{"an agent started us", all(broken, func(f *facts) { f.insideAgent = "X" }), handedOffAs(insideAgent)},
	{"a supervisor manages it", all(broken, func(f *facts) { f.supervised = true }), handedOffAs(externalSupervisor)},
	{"the update was cancelled", all(broken, func(f *facts) { f.inc.Failure.Result.Reason = "cancelled" }),
		handedOffAs(updaterRefused)},
	{"the cause needs a person", all(broken, func(f *facts) { f.inc.Diagnosis.Who = cause.Person }),
		handedOffAs(causeNeedsPerson)},
	{"it is a day old", all(broken, func(f *facts) { f.inc.Time = f.now.Add(-attemptWindow) }), handedOffAs(tooOld)},
	{"it is a day ahead", all(broken, func(f *facts) { f.inc.Time = f.now.Add(attemptWindow) }),
		handedOffAs(datedAhead)},
	{"agents had three attempts today", all(broken, noRemedies, agentsSpent), handedOffAs(tooManyAttempts)},
	{"they had, and a remedy fits", all(broken, agentsSpent), fixing(fixDoctor)},
	{"they had, and a person asks", all(broken, noRemedies, agentsSpent, func(f *facts) { f.options.ByHand = true }), do(runAgent)},
	{"the Gateway stays down after its attempt", stillDown, fixing(fixStart)},
	{"it does, and only an agent is left", all(stillDown, noRemedies), do(leave)},
	{"it does, and Doctor has been tried", all(stillDown, broken, state(incident.Unrepaired),
		func(f *facts) { f.found.Earlier = []snapshot.Restore{{Plan: fixDoctor.What}} }), do(leave)},
	{"no check is known to fail", all(withClaim, report(check.Unknown, check.Doctor)), handedOffAs(noKnownFault)},
	{"what fails now needs a person", all(broken, func(f *facts) { f.shown.Who = cause.Person }),
		handedOffAs(checksNeedPerson)},
	{"the Gateway is down, with --no-restart", all(gatewayDown, func(f *facts) { f.options.NoRestart = true }),
		handedOffAs(cannotRestart)},
	{"the Gateway is down, with no service", all(gatewayDown, func(f *facts) { f.gateway.managed = false }),
		handedOffAs(cannotRestart)},
	{"the Gateway was stopped on purpose", all(gatewayDown, func(f *facts) { f.gateway.staysStopped = true }),
		handedOffAs(cannotRestart)},
	{"a remedy fits", broken, fixing(fixDoctor)},
	{"only an agent could help", all(broken, noRemedies), do(runAgent)},
	{"our own config has a fault", all(broken, func(f *facts) { f.faultyConfig = true }), handedOffAs(ownConfigFaulty)},

	{"the config is invalid", all(broken, attempting), fixing(fixDoctor)},
	{"the Gateway is down", all(gatewayDown, attempting), fixing(fixStart)},
	{"the CLI does not load", all(broken, attempting, failing(check.CLI)), do(runAgent)},
	{"files are missing, and a reinstall is allowed", all(broken, attempting, failing(check.CLI),
		shows(cause.MissingModule), func(f *facts) {
			f.config.Repair.Reinstall, f.found.Installs = true, remedy.Installs{Version: "1", InPlace: remedy.Command{"pnpm"}}
		}), fixing(remedy.Plan{What: "reinstall 1"})},
	{"the remedy worked", all(remediesSpent, healthy), do(endAttempt)},
	{"the config is mended, and the Gateway down", all(remediesSpent, failing(check.Gateway), func(f *facts) { f.found.Config.Fault = "" }),
		fixing(fixStart)},
	{"the config is not, and the Gateway down", all(remediesSpent, failing(check.Doctor, check.Gateway)), do(runAgent)},
	{"an update began meanwhile", all(remediesSpent, updating), do(endAttempt).because(stoppedForOthers)},
	{"the rest needs a person", all(remediesSpent, func(f *facts) { f.shown.Who = cause.Person }),
		do(endAttempt).because(checksNeedPerson)},
	{"there is an agent", all(remediesSpent), do(runAgent)},
	{"the agent left the Gateway down", all(remediesSpent, agentRan, failing(check.Gateway)),
		fixing(fixStart)},
	{"the agent failed", all(remediesSpent, agentRan), do(endAttempt)},
}

func testPolicy(t *testing.T, policy func(facts) step, rows []row) {
	for _, row := range rows {
		f := freshFacts()
		row.given(&f)
		got, want := policy(f), row.then
		if got.reason == stateStays {
			got.reason = reason(f.situation().WhyStateStays())
		}
		if got.action != want.action || got.reason != want.reason || got.plan.What != want.plan.What || got.plan.Guess != want.plan.Guess {
			t.Errorf("when %s: got %+v, want %+v", row.when, got, want)
			continue
		}
		run := repairRun{Worker: &Worker{View: &intake.View{In: &openclaw.Installation{}}}, facts: f}
		run.explain(policy(f).reason) // must find the facts that it words
	}
}

func TestMayHold(t *testing.T)  { testPolicy(t, mayHold, holdPolicy) }
func TestMayCheck(t *testing.T) { testPolicy(t, mayCheck, checkPolicy) }
func TestDecide(t *testing.T)   { testPolicy(t, decide, slices.Concat(repairPolicy, restorePolicy)) }

func TestAnAttemptThatAClaimCountsIsNotLost(t *testing.T) {
	f := freshFacts()
	claimed(claims.Claim{ID: "ours", Subject: "abc", State: claims.Released, Attempted: f.now, Attempts: 1})(&f)
	if got := f.unrecordedAttempts(); len(got) != 1 || got[0].Claim != "ours" {
		t.Errorf("got %+v", got)
	}
}
