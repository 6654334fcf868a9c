//go:build unix

package alert_test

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

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// presser is the user whose private chat World.Telegram configures.
const presser = 42

func awaitAnswer(w *e2etest.World, answer func() string, phrase string) {
	w.T.Helper()
	w.Await("the answer to a press", func() bool { return answer() != "" })
	e2etest.WantText(w.T, answer(), phrase)
}

// lend gives OpenClaw the bot.
func lend(w *e2etest.World, bot *notifytest.Telegram) {
	w.AddToConfig(fmt.Sprintf("channels: {telegram: {botToken: %q, apiRoot: %q}},\n", bot.Token, bot.URL))
}

func TestRepairButtonEarnsOneAttempt(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{}, fake.Turn{Fix: true})
	bot := w.Telegram()
	w.Run("once")
	first := bot.Showing("needs you")
	repair := first.Data("Repair")

	stranger := bot.Press(7, repair)
	forged := []func() string{
		bot.Press(presser, repair[:len(repair)-1]), bot.Press(presser, "retry:../x:y"),
		bot.Press(presser, strings.Replace(repair, "retry", "stop", 1)),
	}
	w.Quiet("once")
	e2etest.WantText(t, stranger(), "may not")
	for _, answer := range forged {
		e2etest.WantText(t, answer(), "not known")
	}
	w.WantLaunches(0)

	pressed, twice := bot.Press(presser, repair), bot.Press(presser, repair)
	w.Run("once")
	e2etest.WantText(t, pressed(), "queued for one repair")
	e2etest.WantText(t, twice(), "Nothing was done")
	w.Want(incident.Unrepaired, 1)
	if spent := bot.Showing("taken up again"); spent.Text == "" || spent.Buttons != nil {
		t.Errorf("the first message is now %+v", spent)
	}

	bot.Replay()
	bot.Press(presser, first.Data("Dismiss"))
	w.Run("once")
	w.Want(incident.Unrepaired, 1)

	// A plain retry does not inherit the request.
	w.Run("retry", string(w.Newest().ID))
	w.Run("once")
	w.Want(incident.HandedOff, 1, "no repair was asked for")

	bot.PressedEarlier(presser, bot.Showing("needs you").Data("Repair"))
	w.Run("once")
	w.Want(incident.Repaired, 2)
	w.AwaitMessage(bot, "queued for one repair")
}

func TestRepairButtonSaysWhatBlocksIt(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	w.Uninstall("claude", "codex")
	bot := notifytest.NewTelegram(t)
	w.Configure(map[string]any{"repair.remedies": false, "notify.telegram": map[string]any{"chat": -5, "users": []int{presser}, "token": bot.Token, "baseUrl": bot.URL}})
	w.Run("once", "--repair")
	why := w.Want(incident.HandedOff, 0).Reason
	bot.Press(presser, bot.Showing("needs you").Data("Repair"))
	w.Run("once")
	w.Want(incident.HandedOff, 0, why)
	e2etest.WantAlerts(t, bot, why, why)
	bot.Press(presser, bot.Showing("needs you").Data("Dismiss"))
	w.Run("once")
	w.Want(incident.Dismissed, 0, "Telegram user 42")
}

func TestRepairButtonGrantsOnlyByConfig(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	for _, grant := range []bool{false, true} {
		w, bot := e2etest.NewBroken(t), notifytest.NewTelegram(t)
		w.Configure(map[string]any{"notify.telegram": map[string]any{"chat": presser, "grant": grant, "token": bot.Token, "baseUrl": bot.URL}})
		w.Run("once")
		bot.Press(presser, bot.Showing("needs you").Data("Repair"))
		w.Run("once")
		if args := strings.Join(w.Launch(1).Args, " "); strings.Contains(args, w.State()) != grant {
			t.Errorf("with grant %t, the agent had %q", grant, args)
		}
	}
}

func TestATokenInTheServiceIsOpenClaws(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"Environment=TELEGRAM_BOT_TOKEN=TOKEN", "EnvironmentFile=%h/gateway.env"} {
		w := e2etest.NewBroken(t)
		bot := w.Telegram()
		e2etest.Write(w.Home("gateway.env"), "TELEGRAM_BOT_TOKEN="+bot.Token+"\n")
		e2etest.Write(w.Home(e2etest.UnitFile), "[Service]\n"+strings.Replace(setting, "=TOKEN", "="+bot.Token, 1)+"\n")
		w.Run("once")
		e2etest.WantText(t, bot.Showing("needs you").Text, "/triage retry ")
	}
}

func TestOpenClawsBotIsNeverPolled(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	bot := w.Telegram()
	lend(w, bot)
	w.Run("once")
	id, m := string(w.Newest().ID), bot.Showing("needs you")
	e2etest.WantText(t, m.Text, "/triage retry "+id, "/triage dismiss "+id)
	check := w.Start("setup", "check")
	_ = check.Cmd.Wait() // other findings decide the exit code
	e2etest.WantText(t, check.Output(), "counts as borrowed")

	e2etest.Must(0, os.Mkdir(w.Home(".openclaw-other"), 0o700))
	w.Run("once", "--profile", "other")
	e2etest.Must(0, os.Remove(w.Config()))
	w.Run("once")
	if polls, _ := bot.Polls(); polls != 0 || m.Buttons != nil {
		t.Errorf("%d polls, and the buttons %v", polls, m.Buttons)
	}
}

func TestForegroundTaskIsSteeredByButtons(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t,
		fake.Turn{Say: "AUTOMODE_ESCALATE: block | may I?", Tools: []string{"echo hello"}},
		fake.Turn{Say: "AUTOMODE_ESCALATE: block | and this?"}, e2etest.Finish)
	bot := w.Telegram()
	p := w.Start("auto", "-vv", "do some work")
	first := w.AwaitMessage(bot, "answer.\nmay I?")
	awaitAnswer(w, bot.Press(presser, first.Data("Deny")), "denied")
	second := w.AwaitMessage(bot, "answer.\nand this?")
	awaitAnswer(w, bot.Press(presser, first.Data("Approve")), "Nothing was done")
	w.Run("once") // which must leave the listening to the task
	// Not at the end: there the task hangs up on its own poll and confirms, maybe before the fake notices.
	if _, overlapped := bot.Polls(); overlapped {
		t.Error("two processes polled at once")
	}
	w.WantTask(task.Escalated, 2)
	awaitAnswer(w, bot.Press(presser, second.Data("Approve")), "approved")
	p.Wait(0)

	e2etest.WantAlerts(t, bot, "has started", "So far", "may I?", "and this?", "cost $")
	e2etest.WantText(t, bot.Showing("So far").Text, "is done", "echo hello")
	for _, text := range []string{"has started", "answer.\nmay I?", "answer.\nand this?"} {
		if m := bot.Showing(text); m.Buttons != nil {
			t.Errorf("the buttons are still up: %+v", m)
		}
	}
}

func TestStopButtonUnderWatch(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, fake.Turn{Block: true})
	bot := w.Telegram()
	w.Run("auto", "--detach", "do some work")
	w.Start("watch")
	w.Launch(1)
	awaitAnswer(w, bot.Press(presser, w.AwaitMessage(bot, "has started").Data("Stop")), "stopped")
	w.AwaitMessage(bot, "is stopped.")
}

func TestTaskFromChatBorrowsForItselfOnly(t *testing.T) {
	t.Parallel()
	w, bot := e2etest.NewScripted(t, fake.Turn{Say: "AUTOMODE_ESCALATE: may I?"}, e2etest.Finish, e2etest.Finish), notifytest.NewTelegram(t)
	w.Run("auto", "--detach", "do some work")
	store, model := task.Open(e2etest.Must(home.Open(w.Env))), w.Task()
	w.Run("auto", "stop", string(model.ID))
	lend(w, bot)
	spec := model.Spec
	spec.Chat = task.Chat{Channel: "telegram", To: "telegram:-100:topic:7"}
	id := string(e2etest.Must(store.Create(task.NewID(), e2etest.Must(openclaw.Select(openclaw.Selector{}, w.Env)), spec)).ID)
	w.Run("once")
	e2etest.WantText(t, bot.Showing("needs your answer").Text, "/automode approve "+id, "/automode deny "+id, "/automode stop "+id)
	w.Run("auto", "approve", id)
	w.Run("once")
	w.Run("auto", "work of another origin")
	e2etest.WantText(t, bot.Showing("is done.").Text, id)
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
	w, bot := e2etest.NewScripted(t, e2etest.Finish), notifytest.NewTelegram(t)
	w.Run("auto", "--detach", "do some work")
	lend(w, bot)
	spec := w.Task().Spec
	w.Run("auto", "stop", string(w.Task().ID))
	spec.Chat = task.Chat{Channel: "telegram", To: "telegram:-100"}
	id := string(e2etest.Must(task.Open(e2etest.Must(home.Open(w.Env))).Create(task.NewID(), e2etest.Must(openclaw.Select(openclaw.Selector{}, w.Env)), spec)).ID)
	w.Run("auto", "stop", id)
	w.Run("auto", "other work")
	if sent := bot.Texts(); len(sent) > 0 {
		t.Errorf("sent %q", sent)
	}
	w.Run("once")
	e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), id)
}

func TestEachChatGetsItsShareOfATask(t *testing.T) {
	t.Parallel()
	w, secret := e2etest.NewScripted(t), "sk-ant-api03-"+rand.Text()+rand.Text()
	w.Script(fake.Turn{Say: "AUTOMODE_ESCALATE: may I use " + secret + "?", Tools: []string{"echo hello"}}, e2etest.Finish)
	bot, posts := notifytest.NewTelegram(t), make(chan string, 100)
	hooks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		posts <- r.URL.Path + " " + string(e2etest.Must(io.ReadAll(r.Body)))
	}))
	w.Configure(map[string]any{
		"notify.telegram": map[string]any{"chat": presser, "token": bot.Token, "baseUrl": bot.URL},
		"notify.slack":    map[string]any{"webhook": hooks.URL + "/slack"},
		"notify.discord":  map[string]any{"webhook": hooks.URL + "/discord"},
	})
	p := w.Start("auto", "-vvv", "do some work")
	awaitAnswer(w, bot.Press(presser, w.AwaitMessage(bot, "needs your answer").Data("Approve")), "approved")
	p.Wait(0)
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
	for _, line := range e2etest.Must(task.Open(e2etest.Must(home.Open(w.Env))).Tail(w.Task().ID)) {
		if line.Level == task.Excerpts {
			excerpts++
			e2etest.WantText(t, progress, strings.Join(strings.Fields(line.Text), " "))
		}
	}
	if all := fmt.Sprint(got, bot.Texts(), progress); excerpts == 0 || strings.Contains(all, secret) {
		t.Errorf("%d excerpts; sent %s", excerpts, all)
	}
}
