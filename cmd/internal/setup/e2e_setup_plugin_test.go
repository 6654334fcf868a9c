//go:build unix

package setup_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// pluginsCLI does what openclaw plugins does: a removal leaves the plugin disabled, and an install respects that.
const pluginsCLI = `#!/bin/sh
PATH=/usr/bin:/bin
dir=$OPENCLAW_STATE_DIR/extensions/clawtriage
enable() { echo "{plugins: {entries: {clawtriage: {enabled: $1}}}}" >"$OPENCLAW_CONFIG_PATH"; }
echo "$2" >>"$FAKE_STAGE/fake/plugins"
[ -e "$FAKE_STAGE/fake/refuse" ] && { echo "the config is invalid" >&2; exit 1; }
case $2 in
install) mkdir -p "$dir" && cp "$3"/* "$dir" && { grep -q false "$OPENCLAW_CONFIG_PATH" || enable true; } ;;
enable) enable true ;;
uninstall) rm -r "$dir" && enable false ;;
esac
`

func TestSetupPlugin(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	cli, ours := w.Fake("cli"), w.Home(`it's "ours" $HOME`)
	e2etest.Write(cli, pluginsCLI)
	e2etest.Must(0, os.Chmod(cli, 0o700))
	w.Env = w.Env.With("CLAWTRIAGE_HOME", ours)
	setup := func(code int, want string, flags ...string) {
		t.Helper()
		e2etest.WantText(t, w.Start(append([]string{"setup", "plugin", "--openclaw", cli}, flags...)...).Wait(code), want)
	}
	setup(0, "operator.admin", "--print")
	setup(0, "Nothing to remove", "--remove")
	if e2etest.Exists(ours) {
		t.Error("something was written")
	}
	setup(0, "Installed")
	setup(0, "Already installed")

	var pinned struct {
		Binary string
		Flags  []string
		Env    map[string]string
	}
	path := w.State("extensions/clawtriage/pinned.js")
	e2etest.Must(0, json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimPrefix(e2etest.Read(path), "export default"), ";\n")), &pinned))
	if pinned.Binary != w.Bin("clawtriage") || pinned.Flags[1] != cli || pinned.Env["CLAWTRIAGE_HOME"] != ours || pinned.Env["OPENCLAW_STATE_DIR"] != w.State() {
		t.Errorf("pinned = %+v", pinned)
	}
	e2etest.Write(path, "outdated")
	setup(0, "Installed")
	setup(0, "Removed", "--remove")
	setup(0, "Installed")
	e2etest.Write(w.Fake("refuse"), "")
	setup(1, "the config is invalid", "--remove")
	if got := strings.Join(strings.Fields(e2etest.Read(w.Fake("plugins"))), " "); got != "install install uninstall install enable uninstall" {
		t.Errorf("openclaw plugins ran: %s", got)
	}
}
