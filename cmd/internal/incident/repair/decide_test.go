package repair

import (
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// A given changes the facts of a fresh invalid-config failure, seen by once --repair.
type given func(*facts)

func freshFacts() facts {
	now := time.Date(2026, 9, 20, 3, 0, 0, 0, time.UTC)
	f := facts{now: now, options: Options{Repair: true}, useRemedies: true, stamp: "basis", settingsHash: "settings"}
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
		f.checked, f.inc.Report = true, &check.Report{}
		for _, name := range names {
			f.inc.Report.Checks = append(f.inc.Report.Checks, check.Check{Name: name, Status: status})
		}
		f.inc.Report.Checks = append(f.inc.Report.Checks, check.Check{Name: check.CLI, Status: check.Pass})
	}
}

func failing(names ...check.Name) given { return report(check.Fail, names...) }

func tried(remedies ...cause.Remedy) given { return func(f *facts) { f.tried = remedies } }

func claimed(c claims.Claim) given { return func(f *facts) { f.claims = append(f.claims, c) } }

func liveClaimOn(subject string) given {
	return claimed(claims.Claim{Subject: subject, State: claims.Running, Owner: claims.Process{Liveness: boot.Alive}})
}

func pastAttempt(a incident.Attempt) given {
	return func(f *facts) { f.inc.Attempts = append(f.inc.Attempts, a) }
}

func attemptedAgo(ago time.Duration) given {
	return func(f *facts) { claimed(claims.Claim{State: claims.Released, Attempted: f.now.Add(-ago)})(f) }
}

func checkedAgo(ago time.Duration) given {
	return func(f *facts) {
		f.inc.Recheck = incident.Recheck{InstallStamp: f.stamp, Terms: f.settingsHash, Last: f.now.Add(-ago)}
	}
}

var (
	held          given = func(f *facts) { f.hold = granted }
	withClaim           = all(held, state(incident.Working), func(f *facts) { f.claim = granted })
	broken              = all(withClaim, failing(check.Doctor))
	gatewayDown         = all(withClaim, failing(check.Gateway), diagnosed(cause.Unknown))
	attempting    given = func(f *facts) { f.attempt = attemptRunning }
	remediesSpent       = all(broken, attempting, tried(cause.DoctorFix))
	handedOff           = all(state(incident.HandedOff), checkedAgo(time.Minute))
	healthy             = report(check.Pass)
	fenced              = claimed(claims.Claim{ID: "fence", State: claims.Fenced})

	updating     given = func(f *facts) { f.updater = &openclaw.Busy{Live: true} }
	newer        given = func(f *facts) { f.newest = intake.Newest{ID: "new", Time: f.now} }
	noRepair     given = func(f *facts) { f.options.Repair = false }
	noRemedies   given = func(f *facts) { f.useRemedies = false }
	atTerminal   given = func(f *facts) { f.canAsk = true }
	agentFound   given = func(f *facts) { f.agent = granted }
	agentMissing given = func(f *facts) { f.agent = refused }
	agentRan     given = func(f *facts) { f.ranAgent = true }
	changed      given = func(f *facts) { f.unchecked = true }
	stopping     given = func(f *facts) { f.stopping = true }
)

func diagnosed(id cause.ID) given { return func(f *facts) { f.inc.Diagnosis.Cause = id } }

func remedy(r cause.Remedy) step { return step{action: runRemedy, remedy: r} }

func handedOffAs(why reason) step { return do(handOff).because(why) }

type row struct {
	when  string
	given given
	then  step
}

// The policy of a repair, in the order in which an incident meets it.
var policy = []row{
	{"nobody has seen the diagnosis", func(f *facts) { f.inc.Untold = true }, do(announce)},
	{"the failure is new", all(), do(takeHold)},
	{"we are told to stop", stopping, do(leave)},
	{"another process holds the incident", func(f *facts) { f.hold = refused }, do(leave)},
	{"another process has claimed this incident", liveClaimOn("abc"), do(leave)},
	{"another process has claimed the installation", liveClaimOn("other"), do(wait).because(othersAtWork)},
	{"OpenClaw is updating", updating, do(wait).because(othersAtWork)},
	{"OpenClaw is updating, and a newer failure came", all(updating, newer), do(takeHold)},

	{"nothing changed since the handoff", handedOff, do(leave)},
	{"an hour passed since the handoff", all(handedOff, checkedAgo(time.Hour)), do(takeHold)},
	{"the installation changed", all(handedOff, func(f *facts) { f.stamp = "new" }), do(takeHold)},
	{"the repair's settings changed", all(handedOff, func(f *facts) { f.settingsHash = "new" }), do(takeHold)},
	{"its fence was lifted", all(handedOff, func(f *facts) { f.blockerLifted = true }), do(takeHold)},

	{"it was closed before we held it", all(held, state(incident.Dismissed)), do(leave)},
	{"a claim counts an attempt that it lacks", all(held, func(f *facts) {
		claimed(claims.Claim{Subject: "abc", State: claims.Released, Attempted: f.now, Attempts: 1})(f)
	}), do(copyAttempts)},
	{"its worker died before the attempt", all(held, state(incident.Working)), do(requeue).because(diedBeforeAttempt)},
	{"its worker died in the attempt", all(held, state(incident.Working), pastAttempt(incident.Attempt{})),
		do(adoptAttempt).because(diedInAttempt)},
	{"its worker died, and the keeper lives", all(held, state(incident.Working), liveClaimOn("abc")), do(leave)},
	{"a newer failure came", all(held, newer), do(supersede).because(newerFailure)},
	{"a run with --repair finds it handed off", all(held, state(incident.HandedOff)),
		do(requeue).because(offeredForRepair)},
	{"a run without finds it handed off", all(held, state(incident.HandedOff), noRepair), do(runChecks)},
	{"it is handed off, and OpenClaw is updating", all(held, state(incident.HandedOff), noRepair, updating), do(leave)},
	{"it is queued", held, do(takeClaim)},
	{"a fence refuses the claim", all(held, fenced, func(f *facts) { f.claim = refused }), do(runChecks)},
	{"we have the claim", withClaim, do(runChecks)},

	{"it is checked behind a fence", all(held, fenced, failing(check.Doctor)), handedOffAs(blockedByClaim)},
	{"its attempt ended unchecked", all(held, state(incident.Unrepaired), pastAttempt(incident.Attempt{}), healthy),
		do(judgeAttempt)},
	{"it is unrepaired and still fails", all(held, state(incident.Unrepaired), failing(check.Doctor)), do(leave)},
	{"it is unrepaired, and someone mended it", all(held, state(incident.Unrepaired), healthy), do(resolve)},
	{"a run without --repair would blur the reason", all(held, handedOff, noRepair, failing(check.Doctor)), do(leave)},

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
	{"there were three attempts today", all(broken, attemptedAgo(0), attemptedAgo(time.Hour), attemptedAgo(-time.Hour)),
		handedOffAs(tooManyAttempts)},
	{"one of the three was yesterday", all(broken, attemptedAgo(0), attemptedAgo(0), attemptedAgo(attemptWindow)),
		do(reserve)},
	{"no check is known to fail", all(withClaim, report(check.Unknown, check.Doctor)), handedOffAs(noKnownFault)},
	{"what fails now needs a person", all(broken, func(f *facts) { f.shown.Who = cause.Person }),
		handedOffAs(checksNeedPerson)},
	{"the Gateway is down, with --no-restart", all(gatewayDown, func(f *facts) { f.options.NoRestart = true }),
		handedOffAs(cannotRestart)},
	{"the Gateway is down, with no service", all(gatewayDown, func(f *facts) { f.gateway.managed = false }),
		handedOffAs(cannotRestart)},
	{"the Gateway was stopped on purpose", all(gatewayDown, func(f *facts) { f.gateway.staysStopped = true }),
		handedOffAs(cannotRestart)},
	{"the config cannot be copied", all(broken, func(f *facts) { f.copyFault = "denied" }), handedOffAs(configNotCopied)},
	{"a remedy fits", broken, do(reserve)},
	{"only an agent could help", all(broken, noRemedies), do(findAgent)},
	{"only an agent could help, and there is none", all(broken, noRemedies, agentMissing), handedOffAs(noAgent)},
	{"our own config has a fault", all(broken, func(f *facts) { f.faultyConfig = true }), handedOffAs(ownConfigFaulty)},
	{"someone is at the terminal", all(broken, atTerminal, agentFound), do(askUser)},
	{"someone is at the terminal, and there is no agent", all(broken, atTerminal, agentMissing), do(reserve)},
	{"someone is at the terminal, and asked for it",
		all(broken, atTerminal, func(f *facts) { f.inc.Requested = &incident.Request{} }), do(reserve)},
	{"other homes cannot be kept off", all(broken, func(f *facts) { f.reservation = refused }), handedOffAs(notReserved)},
	{"other homes are kept off", all(broken, func(f *facts) { f.reservation = granted }), do(beginAttempt)},

	{"the config is invalid", all(broken, attempting), remedy(cause.DoctorFix)},
	{"the Gateway is down", all(gatewayDown, attempting), remedy(cause.GatewayRestart)},
	{"the CLI does not load", all(broken, attempting, failing(check.CLI)), do(findAgent)},
	{"files are missing, and a reinstall is allowed", all(broken, attempting, failing(check.CLI),
		diagnosed(cause.MissingModule), func(f *facts) { f.reinstall = &command{} }), remedy(cause.Reinstall)},
	{"something ran", all(remediesSpent, changed), do(checkAgain)},
	{"the remedy worked", all(remediesSpent, healthy), do(endAttempt)},
	{"the config is mended, and the Gateway down", all(remediesSpent, failing(check.Gateway)),
		remedy(cause.GatewayRestart)},
	{"the config is not, and the Gateway down", all(remediesSpent, failing(check.Doctor, check.Gateway)), do(findAgent)},
	{"an update began meanwhile", all(remediesSpent, updating), do(endAttempt).because(stoppedForOthers)},
	{"the rest needs a person", all(remediesSpent, func(f *facts) { f.shown.Who = cause.Person }),
		do(endAttempt).because(checksNeedPerson)},
	{"there is no agent", all(remediesSpent, agentMissing), do(endAttempt).because(noAgent)},
	{"the user has not been asked", all(remediesSpent, agentFound, atTerminal), do(askUser)},
	{"the user says no", all(remediesSpent, agentFound, atTerminal, func(f *facts) { f.consent = refused }),
		do(endAttempt).because(declinedAgent)},
	{"there is an agent", all(remediesSpent, agentFound), do(runAgent)},
	{"the agent left the Gateway down", all(remediesSpent, agentRan, failing(check.Gateway)),
		remedy(cause.GatewayRestart)},
	{"the agent failed", all(remediesSpent, agentFound, agentRan), do(endAttempt)},
	{"the attempt was cut short", all(broken, func(f *facts) { f.attempt = attemptCut }), do(endAttempt)},
	{"we are told to stop in the attempt", all(remediesSpent, changed, stopping), do(endAttempt).because(toldToStop)},
}

func TestDecide(t *testing.T) {
	for _, row := range slices.Concat(policy, restorePolicy) {
		f := freshFacts()
		row.given(&f)
		if got := decide(f); got != row.then {
			t.Errorf("when %s: got %+v, want %+v", row.when, got, row.then)
		} else {
			f.explain(got.reason) // must find the facts that it words
		}
	}
}
