//go:build unix

package main

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// published is the incident as it leaves the machine, in a report and in chat.
func published(w *e2etest.World, id string) []string {
	return []string{
		w.Run("show", id, "--markdown"), sendSlash(w, "/triage show "+id), sendSlash(w, "/triage show --json "+id),
	}
}

// Invariant 7.
func TestAPublishedIncidentNamesConfigKeysAndNoPrivateValue(t *testing.T) {
	t.Parallel()
	w, opaque := withOwner(e2etest.NewBroken(t)), "k1"+rand.Text()
	w.AddToConfig(`  mcp: {servers: {db: {env: {DSN: "marzipan", OTHER: "` + opaque + `"}}}}, // marzipan` + "\n")
	mended := `{commands: {ownerAllowFrom: ["telegram:1001"]}, gateway: {mode: "local"}, ui: {prompt: "marzipan"}}`
	w.Script(fake.Turn{Write: map[string]string{w.Config(): mended}, Say: "I removed DSN, which was marzipan."})
	w.Run("once", "--repair")
	id := string(w.Newest().ID)

	local := w.Run("show", id)
	if e2etest.WantText(t, local, `DSN: "marzipan"`, "I removed DSN"); strings.Contains(local, opaque) {
		t.Errorf("show prints a server's credential:\n%s", local)
	}
	texts := published(w, id)
	for _, text := range texts {
		if strings.Contains(text, "marzipan") {
			t.Errorf("a private value is published:\n%s", text)
		}
	}
	e2etest.WantText(t, texts[0], "removed mcp.servers.db.env.DSN", "added ui.prompt")
}

func TestAStoredDiffIsNotPublished(t *testing.T) {
	t.Parallel()
	w, _ := storedWorld(t, "testdata/stored/v1")
	const id, line = "836ed09d3e79", "badOption: true"
	e2etest.WantText(t, w.Run("show", id), line)
	texts := published(withOwner(w), id)
	for _, text := range texts {
		if strings.Contains(text, line) {
			t.Errorf("the diff is published:\n%s", text)
		}
	}
	e2etest.WantText(t, texts[0], "which keys was not recorded")
}
