package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

var writeGolden = flag.Bool("write-golden", false, "rewrite testdata/golden")

// changing are the parts of an output that differ from run to run.
var changing = []struct{ pattern, with string }{
	{`\d{8}-\d{6}-\w{4}`, "STEP"}, {`\b[0-9a-f]{12}\b`, "ID"}, {`\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?`, "TIME"},
	{`(?m)^ *\d+ s  `, "   N s  "}, {`\b\d+ ?s\b`, "N s"}, {`port \d+`, "port N"}, {`127\.0\.0\.1:\d+`, "ADDRESS"},
	{`clawtriage on \S+:`, "clawtriage on HOST:"}, {`[\d.]+ [KMGT]?i?B\b`, "SIZE"}, {`\b(now|\d+ \w+ ago)\b`, "now"},
	{`(no answer on port N).*`, "$1"}, {`(\S) {3,}`, "$1  "},
}

// A transcript is what a user sees of some commands, and the alerts that they send.
type transcript struct {
	*e2etest.World
	bot   *notifytest.Telegram
	text  string
	shown int
}

func (s *transcript) run(exit int, args ...string) (out string) {
	out = s.Start(args...).Wait(exit)
	s.text += "$ clawtriage " + strings.Join(args, " ") + "\n" + out + "\n"
	for _, alert := range s.bot.Texts()[s.shown:] {
		s.text, s.shown = s.text+"[alert]\n"+alert+"\n\n", s.shown+1
	}
	return out
}

func (s *transcript) crash() {
	e2etest.Write(s.Fake("gateway"), "")
	e2etest.Write(s.Fake("service"), "failed")
}

// wantShort requires what a user waits for at night to fit in ten lines.
func (s *transcript) wantShort(out string) {
	if strings.Count(out, "\n") > 10 {
		s.T.Errorf("it is over ten lines:\n%s", out)
	}
}

// Read a changed file as a user would, before you keep it.
func TestWhatAUserSees(t *testing.T) {
	t.Parallel()
	const next = "2026.9.7"
	lostComma := func(s *transcript) {
		s.AddToConfig("  logging: { level: 'info' }\n  wanted: true,\n")
		s.crash()
	}
	for name, play := range map[string]func(*transcript){
		"well": func(s *transcript) { s.run(0, "check", "--quick"); s.run(0, "check"); s.run(0, "status") },
		"missing-file": func(s *transcript) {
			s.Run("snapshot")
			e2etest.Must(0, os.Remove(s.Pkg(fake.CoreChunk)))
			s.crash()
			s.run(1, "check")
			s.wantShort(s.run(0, "once", "--restore"))
			s.run(0, "status")
		},
		"lost-comma": func(s *transcript) { lostComma(s); s.run(1, "check"); s.wantShort(s.run(0, "repair", "--restore")) },
		"mended-by-hand": func(s *transcript) {
			good := e2etest.Read(s.Config())
			lostComma(s)
			e2etest.Write(s.State("logs/stability/openclaw-stability-1.json"), `{"error":{"message":"Invalid config: JSON5 parse failed"}}`)
			e2etest.Write(s.Config(), good)
			s.run(1, "check")
		},
		"revoked-key": func(s *transcript) {
			openclawtest.WriteChat(s.T, s.State(), openclawtest.Chat{
				Key: "agent:main:a", SessionID: "a", Peer: "1", Status: "failed", Ended: time.Now().Add(50 * time.Millisecond),
				Error: "401 authentication_error: invalid x-api-key",
			})
			s.run(0, "once", "--restore")
		},
		"update": func(s *transcript) {
			s.Publish(fake.Release{Version: next, Migrates: true})
			s.run(0, "update", "--check")
			s.run(0, "update", "--yes")
		},
		"update-refused": func(s *transcript) { s.Publish(fake.Release{Version: next, Mute: true}); s.run(1, "update", "--yes") },
		"update-rolled-back": func(s *transcript) {
			s.Publish(fake.Release{Version: next, Crashes: true})
			s.run(1, "update", "--yes")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &transcript{World: e2etest.NewUpdatable(t), bot: notifytest.NewTelegram(t)}
			s.Configure(map[string]any{
				"update.proveSec": 0, "checks.outageSec": 0.001,
				"notify.telegram": map[string]any{"chat": 42, "token": s.bot.Token, "baseUrl": s.bot.URL},
			})
			play(s)
			got := strings.ReplaceAll(s.text, s.Home(), "~")
			for _, c := range changing {
				got = regexp.MustCompile(c.pattern).ReplaceAllString(got, c.with)
			}
			path := filepath.Join("testdata", "golden", name+".txt")
			if *writeGolden {
				e2etest.Must(0, os.WriteFile(path, []byte(got), 0o600))
			}
			if want := e2etest.Read(path); got != want {
				t.Errorf("%s is not this; -write-golden rewrites it:\n%s", path, got)
			}
		})
	}
}
