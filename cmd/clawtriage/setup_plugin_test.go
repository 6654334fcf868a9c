//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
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
	w := newWorld(t)
	cli, ours := w.fake("cli"), w.home(`it's "ours" $HOME`)
	write(cli, pluginsCLI)
	must(0, os.Chmod(cli, 0o700))
	w.env = w.env.With("CLAWTRIAGE_HOME", ours)
	setup := func(code int, want string, flags ...string) {
		t.Helper()
		wantText(t, w.start(append([]string{"setup", "plugin", "--openclaw", cli}, flags...)...).wait(code), want)
	}
	setup(0, "operator.admin", "--print")
	setup(0, "Nothing to remove", "--remove")
	if exists(ours) {
		t.Error("something was written")
	}
	setup(0, "Installed")
	setup(0, "Already installed")

	var pinned struct {
		Binary string
		Flags  []string
		Env    map[string]string
	}
	path := w.state("extensions/clawtriage/pinned.js")
	must(0, json.Unmarshal([]byte(strings.TrimSuffix(strings.TrimPrefix(read(path), "export default"), ";\n")), &pinned))
	if pinned.Binary != w.bin("clawtriage") || pinned.Flags[1] != cli || pinned.Env["CLAWTRIAGE_HOME"] != ours || pinned.Env["OPENCLAW_STATE_DIR"] != w.state() {
		t.Errorf("pinned = %+v", pinned)
	}
	write(path, "outdated")
	setup(0, "Installed")
	setup(0, "Removed", "--remove")
	setup(0, "Installed")
	write(w.fake("refuse"), "")
	setup(1, "the config is invalid", "--remove")
	if got := strings.Join(strings.Fields(read(w.fake("plugins"))), " "); got != "install install uninstall install enable uninstall" {
		t.Errorf("openclaw plugins ran: %s", got)
	}
}
