//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// presser is the user whose private chat world.telegram configures.
const presser = 42

func (w *world) awaitMessage(bot *notifytest.Telegram, text string) (m notifytest.Message) {
	w.t.Helper()
	w.await("a message with "+text, func() bool { m = bot.Showing(text); return m.Text != "" })
	return m
}

func (w *world) awaitAnswer(answer func() string, phrase string) {
	w.t.Helper()
	w.await("the answer to a press", func() bool { return answer() != "" })
	wantText(w.t, answer(), phrase)
}

// lend gives OpenClaw the bot.
func (w *world) lend(bot *notifytest.Telegram) {
	w.addToConfig(fmt.Sprintf("channels: {telegram: {botToken: %q, apiRoot: %q}},\n", bot.Token, bot.URL))
}

func TestRepairButtonEarnsOneAttempt(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{}, turn{Fix: true})
	bot := w.telegram()
	w.run("once")
	first := bot.Showing("needs you")
	repair := first.Data("Repair")

	stranger := bot.Press(7, repair)
	forged := []func() string{
		bot.Press(presser, repair[:len(repair)-1]), bot.Press(presser, "retry:../x:y"),
		bot.Press(presser, strings.Replace(repair, "retry", "stop", 1)),
	}
	w.quiet("once")
	wantText(t, stranger(), "may not")
	for _, answer := range forged {
		wantText(t, answer(), "not known")
	}
	w.wantLaunches(0)

	pressed, twice := bot.Press(presser, repair), bot.Press(presser, repair)
	w.run("once")
	wantText(t, pressed(), "queued for one repair")
	wantText(t, twice(), "Nothing was done")
	w.want(incident.Unrepaired, 1)
	if spent := bot.Showing("taken up again"); spent.Text == "" || spent.Buttons != nil {
		t.Errorf("the first message is now %+v", spent)
	}

	bot.Replay()
	bot.Press(presser, first.Data("Dismiss"))
	w.run("once")
	w.want(incident.Unrepaired, 1)

	// A plain retry does not inherit the request.
	w.run("retry", string(w.newest().ID))
	w.run("once")
	w.want(incident.HandedOff, 1, "no repair was asked for")

	bot.PressedEarlier(presser, bot.Showing("needs you").Data("Repair"))
	w.run("once")
	w.want(incident.Repaired, 2)
	w.awaitMessage(bot, "queued for one repair")
}

func TestRepairButtonSaysWhatBlocksIt(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	w.uninstall("claude", "codex")
	bot := notifytest.NewTelegram(t)
	w.configure(map[string]any{"repair.remedies": false, "notify.telegram": map[string]any{"chat": -5, "users": []int{presser}, "token": bot.Token, "baseUrl": bot.URL}})
	w.run("once", "--repair")
	why := w.want(incident.HandedOff, 0).Reason
	bot.Press(presser, bot.Showing("needs you").Data("Repair"))
	w.run("once")
	w.want(incident.HandedOff, 0, why)
	wantAlerts(t, bot, why, why)
	bot.Press(presser, bot.Showing("needs you").Data("Dismiss"))
	w.run("once")
	w.want(incident.Dismissed, 0, "Telegram user 42")
}

func TestRepairButtonGrantsOnlyByConfig(t *testing.T) {
	t.Parallel()
	for _, grant := range []bool{false, true} {
		w, bot := brokenWorld(t), notifytest.NewTelegram(t)
		w.configure(map[string]any{"notify.telegram": map[string]any{"chat": presser, "grant": grant, "token": bot.Token, "baseUrl": bot.URL}})
		w.run("once")
		bot.Press(presser, bot.Showing("needs you").Data("Repair"))
		w.run("once")
		if args := strings.Join(w.launch(1).Args, " "); strings.Contains(args, w.state()) != grant {
			t.Errorf("with grant %t, the agent had %q", grant, args)
		}
	}
}

func TestOpenClawsBotIsNeverPolled(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	bot := w.telegram()
	w.lend(bot)
	w.run("once")
	id, m := string(w.newest().ID), bot.Showing("needs you")
	wantText(t, m.Text, "/triage retry "+id, "/triage dismiss "+id)
	check := w.start("setup", "check")
	_ = check.cmd.Wait() // other findings decide the exit code
	wantText(t, check.output(), "counts as borrowed")

	w.run("once", "--profile", "other")
	must(0, os.Remove(w.config()))
	w.run("once")
	if polls, _ := bot.Polls(); polls != 0 || m.Buttons != nil {
		t.Errorf("%d polls, and the buttons %v", polls, m.Buttons)
	}
}

func TestForegroundTaskIsSteeredByButtons(t *testing.T) {
	t.Parallel()
	w := taskWorld(t,
		turn{Say: "AUTOMODE_ESCALATE: block | may I?", Tools: []string{"echo hello"}},
		turn{Say: "AUTOMODE_ESCALATE: block | and this?"}, finish)
	bot := w.telegram()
	p := w.start("auto", "-vv", "do some work")
	first := w.awaitMessage(bot, "answer.\nmay I?")
	w.awaitAnswer(bot.Press(presser, first.Data("Deny")), "denied")
	second := w.awaitMessage(bot, "answer.\nand this?")
	w.awaitAnswer(bot.Press(presser, first.Data("Approve")), "Nothing was done")
	w.run("once") // which must leave the listening to the task
	// Not at the end: there the task hangs up on its own poll and confirms, maybe before the fake notices.
	if _, overlapped := bot.Polls(); overlapped {
		t.Error("two processes polled at once")
	}
	w.wantTask(task.Escalated, 2)
	w.awaitAnswer(bot.Press(presser, second.Data("Approve")), "approved")
	p.wait(0)

	wantAlerts(t, bot, "has started", "So far", "may I?", "and this?", "cost $")
	wantText(t, bot.Showing("So far").Text, "is done", "echo hello")
	for _, text := range []string{"has started", "answer.\nmay I?", "answer.\nand this?"} {
		if m := bot.Showing(text); m.Buttons != nil {
			t.Errorf("the buttons are still up: %+v", m)
		}
	}
}

func TestStopButtonUnderWatch(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Block: true})
	bot := w.telegram()
	w.run("auto", "--detach", "do some work")
	w.start("watch")
	w.launch(1)
	w.awaitAnswer(bot.Press(presser, w.awaitMessage(bot, "has started").Data("Stop")), "stopped")
	w.awaitMessage(bot, "is stopped.")
}

func TestTaskFromChatBorrowsForItselfOnly(t *testing.T) {
	t.Parallel()
	w, bot := taskWorld(t, turn{Say: "AUTOMODE_ESCALATE: may I?"}, finish, finish), notifytest.NewTelegram(t)
	w.run("auto", "--detach", "do some work")
	store, model := task.Open(must(home.Open(w.env))), w.task()
	w.run("auto", "stop", string(model.ID))
	w.lend(bot)
	spec := model.Spec
	spec.Chat = task.Chat{Channel: "telegram", To: "telegram:-100:topic:7"}
	id := string(must(store.Create(task.NewID(), must(openclaw.Select(openclaw.Selector{}, w.env)), spec)).ID)
	w.run("once")
	wantText(t, bot.Showing("needs your answer").Text, "/automode approve "+id, "/automode deny "+id, "/automode stop "+id)
	w.run("auto", "approve", id)
	w.run("once")
	w.run("auto", "work of another origin")
	wantText(t, bot.Showing("is done.").Text, id)
	stray := slices.ContainsFunc(bot.Calls(), func(c notifytest.Call) bool {
		return c.Chat != "-100" || !strings.Contains(c.Text, id) || (c.Message == 0 && !strings.Contains(string(c.Body), `"message_thread_id":7`))
	})
	if polls, _ := bot.Polls(); polls != 0 || stray {
		t.Errorf("%d polls; sent %q", polls, bot.Texts())
	}
}

// Or every foreground task would read the whole queue whenever any task changed.
func TestForegroundTaskTellsOfNoOther(t *testing.T) {
	t.Parallel()
	w, bot := taskWorld(t, finish), notifytest.NewTelegram(t)
	w.run("auto", "--detach", "do some work")
	w.lend(bot)
	spec := w.task().Spec
	w.run("auto", "stop", string(w.task().ID))
	spec.Chat = task.Chat{Channel: "telegram", To: "telegram:-100"}
	id := string(must(task.Open(must(home.Open(w.env))).Create(task.NewID(), must(openclaw.Select(openclaw.Selector{}, w.env)), spec)).ID)
	w.run("auto", "stop", id)
	w.run("auto", "other work")
	if sent := bot.Texts(); len(sent) > 0 {
		t.Errorf("sent %q", sent)
	}
	w.run("once")
	wantText(t, strings.Join(bot.Texts(), "\n"), id)
}

func TestEachChatGetsItsShareOfATask(t *testing.T) {
	t.Parallel()
	w, secret := taskWorld(t), "sk-ant-api03-"+rand.Text()+rand.Text()
	w.script(turn{Say: "AUTOMODE_ESCALATE: may I use " + secret + "?", Tools: []string{"echo hello"}}, finish)
	bot, posts := notifytest.NewTelegram(t), make(chan string, 100)
	hooks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		posts <- r.URL.Path + " " + string(must(io.ReadAll(r.Body)))
	}))
	w.configure(map[string]any{
		"notify.telegram": map[string]any{"chat": presser, "token": bot.Token, "baseUrl": bot.URL},
		"notify.slack":    map[string]any{"webhook": hooks.URL + "/slack"},
		"notify.discord":  map[string]any{"webhook": hooks.URL + "/discord"},
	})
	p := w.start("auto", "-vvv", "do some work")
	w.awaitAnswer(bot.Press(presser, w.awaitMessage(bot, "needs your answer").Data("Approve")), "approved")
	p.wait(0)
	hooks.Close()
	close(posts)

	got := map[string][]string{}
	for post := range posts {
		service, body, _ := strings.Cut(post, " ")
		got[service] = append(got[service], body)
	}
	lifecycle := []string{"has started", "needs your answer", "is done"}
	for _, service := range []string{"/slack", "/discord"} {
		if !slices.EqualFunc(got[service], lifecycle, strings.Contains) {
			t.Errorf("%s got %q, want %q", service, got[service], lifecycle)
		}
	}
	progress, excerpts := bot.Showing("So far").Text, 0
	for _, line := range must(task.Open(must(home.Open(w.env))).Tail(w.task().ID)) {
		if line.Level == task.Excerpts {
			excerpts++
			wantText(t, progress, strings.Join(strings.Fields(line.Text), " "))
		}
	}
	if all := fmt.Sprint(got, bot.Texts(), progress); excerpts == 0 || strings.Contains(all, secret) {
		t.Errorf("%d excerpts; sent %s", excerpts, all)
	}
}
