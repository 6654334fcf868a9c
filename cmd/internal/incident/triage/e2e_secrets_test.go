//go:build unix

package triage_test

import (
	"archive/zip"
	"crypto/rand"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestASecretApartFromItsLabelGoesNowhere(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	secret := "x7" + rand.Text()
	text := strings.ReplaceAll(`token\u003d§ "--token" "§" ['x-api-key', '§'] bad token:`+
		"\n§\nAuthorization: Bearer\n§\nno token:\nThe registry refused", "§", secret)
	f := openclaw.Failure{Kind: openclaw.UpdateFailure, Error: text, Result: openclaw.Result{
		Status: "error", Mode: "npm", Reason: text, Steps: []openclaw.Step{{Name: "install", StderrTail: text}},
	}}
	f.Result.PostUpdate.Plugins.Sync.Errors = []string{`ran "--token" "` + secret + `", sent token:`, secret, "and was turned away"}
	w.Fail(f)

	var got display.TriageJSON
	w.Decode(&got, "triage")
	places := map[string]string{"prompt": e2etest.Read(*got.PromptPath), "saved failure": e2etest.Read(*got.FailurePath)}
	archive := e2etest.Must(zip.OpenReader(*got.BundlePath))
	defer archive.Close()
	for _, file := range archive.File {
		places["zip"] += string(e2etest.Must(io.ReadAll(e2etest.Must(file.Open()))))
	}
	for _, place := range places {
		e2etest.WantText(t, place, "The registry refused", "and was turned away")
	}

	places["output"] = w.Run("once") + w.Run("show", string(w.Newest().ID))
	e2etest.Must(0, filepath.WalkDir(w.Own(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			places[path] = e2etest.Read(path)
		}
		return err
	}))
	for name, place := range places {
		if at := strings.Index(place, secret); at >= 0 {
			t.Errorf("the secret is in the %s, after %q", name, place[max(0, at-30):at])
		}
	}
}

func TestASecretApartFromItsLabelIsNotInTheAlert(t *testing.T) {
	t.Parallel()
	w := e2etest.NewScripted(t, e2etest.Finish)
	bot, secret := w.Telegram(), "x7"+rand.Text()
	w.Run("auto", "-vv", `fix "--token" "`+secret+`" and token\u003d`+secret)
	e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), `fix "--token" "[redacted]" and token\u003d[redacted]`)
}
