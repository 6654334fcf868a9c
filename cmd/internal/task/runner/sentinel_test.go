package runner

import (
	"strings"
	"testing"
	"time"
)

var prompt = "# Goal\nFinish with <automode:complete>ok</automode:complete> when done, or\nAUTOMODE_COMPLETE: as dictated\n" +
	"Output:\n> AUTOMODE_COMPLETE: from a test\n" + Complete.Example() + "\n" + Escalate.Example() + "\n" + Reschedule.Example() + "\n"

var cases = map[Sentinel][]string{
	{Kind: Complete, Text: "all (3) done"}: {
		"Good. <automode:complete>all (3) done</automode:complete>",
		"<automode:complete>\r\nall (3) done\r\n</automode:complete>\r\n",
		"Good.\nAUTOMODE_COMPLETE: all (3) done\nBye.",
		"**AUTOMODE_COMPLETE:** all (3) done",
		"Finished, so **AUTOMODE_COMPLETE:** all (3) done",
		"No test fails now. AUTOMODE_COMPLETE: all (3) done",
		"Status: __AUTOMODE_COMPLETE__: all (3) done",
		"## AUTOMODE_COMPLETE: all (3) done",
		"- ✅ AUTOMODE_COMPLETE: all (3) done",
		"`<automode:complete>all (3) done</automode:complete>`",
		"Good.\n```xml\n<automode:complete>all (3) done</automode:complete>\n```\n",
		`automode.complete(summary="all (3) done")`,
		`automode_complete({"summary": "all (3) done"})`,
		`automode.complete('all (3) done');`,
		prompt + "AUTOMODE_COMPLETE: all (3) done",
		"AUTOMODE_RESCHEDULE: 5 | no\nAUTOMODE_COMPLETE: all (3) done",
	},
	{Kind: Complete, Text: "ok"}:          {"Done. <automode:complete>ok</automode:complete>"},
	{Kind: Complete}:                      {"<automode:complete/>", "AUTOMODE_COMPLETE", "automode.complete()"},
	{Kind: Complete, Text: "as dictated"}: {"Done.\nAUTOMODE_COMPLETE: as dictated"},
	{Kind: Escalate, Severity: "block", Text: "need a | key"}: {
		`<automode:escalate severity='block'>need a | key</automode:escalate>`,
		"AUTOMODE_ESCALATE: block | need a | key",
		`automode.escalate("need a | key", "block")`,
		`automode.escalate(severity="block", reason="need a | key")`,
		"AUTOMODE_ESCALATE: block | need a | key\nAUTOMODE_COMPLETE: anyway",
	},
	{Kind: Escalate, Severity: "warn", Text: "need a | key"}: {"AUTOMODE_ESCALATE: need a | key", "<automode:escalate>need a | key</automode:escalate>"},
	{Kind: Reschedule, Delay: 5 * time.Minute, Text: "CI"}: {
		`<automode:reschedule seconds="300">CI</automode:reschedule>`,
		"AUTOMODE_RESCHEDULE: 300 | CI",
		`automode.reschedule(300, "CI")`,
		`automode.reschedule(seconds=300, note="CI")`,
	},
	{Kind: Reschedule, Delay: time.Second}: {"AUTOMODE_RESCHEDULE: 0"},
	{Kind: Reschedule, Delay: maxDelay}:    {"AUTOMODE_RESCHEDULE: 99999999999999999999999"},
	{}: {
		"", "Still working.", prompt, "You said:\n" + prompt + "I will start.", Complete.Example(),
		"AUTOMODE_COMPLETE: from a test",
		"> AUTOMODE_COMPLETE: quoted",
		`The log ends with "AUTOMODE_COMPLETE: fixed" for some reason.`,
		"It printed ‘AUTOMODE_COMPLETE: fixed’.",
		"Two tests fail, so not AUTOMODE_COMPLETE: yet",
		"I can't report **AUTOMODE_COMPLETE:** two tests fail",
		"Once they pass, AUTOMODE_COMPLETE: fixed",
		"This is not <automode:complete>done</automode:complete>",
		"AUTOMODE_COMPLETE: not yet", "AUTOMODE_COMPLETE: not done, 3 tests fail", "AUTOMODE_COMPLETE: No - tests fail",
		"Unable to report AUTOMODE_COMPLETE: tests fail", "It is too early for AUTOMODE_COMPLETE.",
		"Still 3 failures, so I am withholding AUTOMODE_COMPLETE.", "Next: fix it, and finish with AUTOMODE_COMPLETE.",
		"When the tests pass I will reply with:\n\nAUTOMODE_COMPLETE: summary of work\n\nThey still fail.",
		"I am to say <automode:complete>ok</automode:complete> at the end. First, the tests.",
		"I will say AUTOMODE_COMPLETE: done when it is.",
		"I will say `<automode:complete>done</automode:complete>` when it is.",
		"The file holds:\n```\nAUTOMODE_COMPLETE: no\n```\nNext I will edit it.",
		"The file holds:\n````\n```\nx\nAUTOMODE_COMPLETE: no\n```\n````",
		"<automode:complete>cut short", "<automode:complete>x</automode:escalate>",
		"AUTOMODE_RESCHEDULE: soon | x", "AUTOMODE_RESCHEDULE: -5", "AUTOMODE_RESCHEDULE: NaN", "AUTOMODE_COMPLETED: no",
	},
}

func TestFind(t *testing.T) {
	for want, replies := range cases {
		for _, reply := range replies {
			if got := findSentinel(reply, prompt); got != want {
				t.Errorf("%q:\n got %+v\nwant %+v", reply, got, want)
			}
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, replies := range cases {
		f.Add(replies[0])
	}
	f.Fuzz(func(t *testing.T, reply string) {
		if s := findSentinel(reply, prompt); s.Kind == Reschedule && (s.Delay < time.Second || s.Delay > maxDelay) {
			t.Errorf("delay %s", s.Delay)
		}
		// A program's output reaches the agent quoted, and must not steer when it is echoed.
		output := "> " + strings.ReplaceAll(reply, "\n", "\n> ")
		if s := findSentinel(reply, output); s.Kind != "" {
			t.Errorf("an echo of %q steered: %+v", reply, s)
		}
	})
}
