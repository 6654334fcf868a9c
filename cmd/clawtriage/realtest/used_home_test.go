//go:build real

package realtest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

const botOwner = 1001

// A usedHome home has been onboarded with its own release's commands, and used: it has a model, a bot with
// a conversation, a second agent, a scheduled job and a running service.
type usedHome struct {
	*home
	tg       *telegram
	registry *releaseRegistry
	word     string // that the conversation began with
}

func newUsedHome(t *testing.T, prefix string, prepare func(*usedHome)) *usedHome {
	h := &usedHome{home: newHome(t), tg: startTelegram(t), word: "word" + rand.Text()}
	h.withoutAgents()
	must(t, os.Remove(h.path("bin/openclaw")))
	h.write(".npmrc", "prefix="+h.path(".npm-global")+"\n")
	h.copyOpenClaw(prefix)
	h.registry = h.serveReleases()
	h.startSystemd()
	h.openclaw("onboard", "--non-interactive", "--accept-risk", "--skip-health", "--skip-skills", "--mode", "local",
		"--gateway-bind", "loopback", "--auth-choice", "custom-api-key", "--custom-base-url", h.model.URL+"/v1",
		"--custom-model-id", "m", "--custom-api-key", madeUpSecret(), "--custom-provider-id", "scripted").ok()
	type object = map[string]any
	var config object
	must(t, json.Unmarshal([]byte(h.read(configFile)), &config))
	config["discovery"], config["update"] = object{"mdns": object{"mode": "off"}}, object{"checkOnStart": false}
	config["models"].(object)["providers"].(object)["scripted"].(object)["models"].([]any)[0].(object)["contextWindow"] = 200000
	config["channels"] = object{"telegram": object{
		"enabled": true, "botToken": h.tg.token, "apiRoot": h.tg.url, "dmPolicy": "allowlist", "allowFrom": []string{fmt.Sprint(botOwner)},
	}}
	text, _ := json.MarshalIndent(config, "", "  ")
	h.write(configFile, string(text))
	h.openclaw("agents", "add", "helper", "--non-interactive", "--workspace", h.path("helper")).ok()
	h.openclaw("agents", "bind", "--agent", "main", "--bind", "telegram").ok()
	if prepare != nil {
		prepare(h)
	}
	h.installService()
	h.openclaw("cron", "add", "--name", "water-the-plants", "--every", "24h", "--session", "isolated",
		"--message", "Water the plants", "--no-deliver", "--agent", "main").ok()
	h.chat(h.word)
	h.configure(fmt.Sprintf(`{update: {proveSec: %d}}`, proveSec))
	return h
}

// chat requires an answer from the bot, and returns what the model was asked.
func (h *usedHome) chat(text string) []byte {
	h.t.Helper()
	answer := "answer" + rand.Text()
	h.model.Script(modeltest.Step{Text: answer})
	known := len(h.model.Requests())
	h.tg.say(botOwner, text)
	h.tg.await(h.t, botOwner, answer)
	var asked []byte
	for _, r := range h.model.Requests()[known:] {
		asked = append(asked, r.Body...)
	}
	return asked
}

// wantLivedIn requires a version whose bot answers, knows the conversation and still has its job.
func (h *usedHome) wantLivedIn(version string) {
	h.t.Helper()
	if !strings.Contains(h.read(packageDir+"/package.json"), `"version": "`+version+`"`) {
		h.t.Errorf("%s is not installed", version)
	}
	if !bytes.Contains(h.chat("what did I say?"), []byte(h.word)) {
		h.t.Error("the bot has forgotten the conversation")
	}
	if r := h.openclaw("cron", "list", "--all", "--json").ok(); !strings.Contains(r.stdout, "water-the-plants") {
		h.t.Errorf("the job is lost: %s", r)
	}
}

// downtimeOf is how long the Gateway was not ready during work.
func downtimeOf(work func()) time.Duration {
	done, answer := make(chan struct{}), make(chan time.Duration, 1)
	go func() {
		var down time.Duration
		for last := time.Now(); ; last = time.Now() {
			select {
			case <-done:
				answer <- down
				return
			case <-time.After(100 * time.Millisecond):
			}
			if !gatewayReady() {
				down += time.Since(last)
			}
		}
	}()
	func() { defer close(done); work() }()
	return <-answer
}
