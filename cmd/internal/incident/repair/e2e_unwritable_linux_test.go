package repair_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// obeyPermissions binds even root to the modes of files, in the programs that this goroutine starts.
func obeyPermissions(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	runtime.LockOSThread() // never unlocked, so the thread ends with the test
	if err := unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_DAC_OVERRIDE, 0, 0, 0); err != nil {
		t.Skip("root cannot give up its right to write anywhere:", err)
	}
}

func setFolderModes(root string, mode fs.FileMode) {
	e2etest.Must(0, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return os.Chmod(path, mode)
	}))
}

func TestCodeThatCannotBePutBackGetsACommand(t *testing.T) {
	t.Parallel()
	const reinstall = "--no-audit openclaw@" + fake.Installed
	for name, tc := range map[string]struct {
		git                   bool
		readOnly, readOnlyNow string // folders of the package that may not be written, at the snapshot and afterwards
		command               string
	}{
		"git checkout":        {git: true, command: "git checkout v" + fake.Installed + " && pnpm install && pnpm build"},
		"read-only":           {readOnly: "..", readOnlyNow: "..", command: reinstall},
		"read-only since":     {readOnlyNow: "..", command: reinstall},
		"one folder is since": {readOnlyNow: "dist", command: reinstall},
	} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "read-only")
			t.Parallel()
			obeyPermissions(t)
			w := e2etest.New(t)
			protect := func(dir string) {
				if setFolderModes(w.Pkg(".."), 0o755); dir != "" {
					setFolderModes(w.Pkg(dir), 0o555)
				}
			}
			t.Cleanup(func() { protect("") })
			w.StandIn("sudo", ": >"+w.Fake("sudo"))
			w.Configure(map[string]any{"restore.settleSec": 0})
			w.Service("active", fake.Installed)
			openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
			if tc.git {
				e2etest.Write(w.Pkg(".git/HEAD"), "")
			}
			protect(tc.readOnly)
			w.Run("snapshot")

			protect("")
			e2etest.Must(0, os.Remove(w.Pkg(fake.CoreChunk)))
			e2etest.Must(0, os.Remove(w.Home(e2etest.UnitFile)))
			w.AddToConfig(fake.BadKey)
			protect(tc.readOnlyNow)
			e2etest.WantText(t, w.Run("restore", "--dry-run"), tc.command)
			e2etest.WantText(t, w.Start("restore", "--yes").Wait(1), "To get it back: ", tc.command)
			if strings.Contains(e2etest.Read(w.Config()), fake.BadKey) || !e2etest.Exists(w.Home(e2etest.UnitFile)) {
				t.Error("the config or the service did not come back")
			}

			failUnhealthy(w)
			w.Run("once", "--restore")
			if inc := w.Newest(); inc.State == incident.Repaired || !strings.Contains(inc.Reason, tc.command) {
				t.Errorf("the incident is %s: %s", inc.State, inc.Reason)
			}
			if e2etest.Exists(w.Pkg(fake.CoreChunk)) || e2etest.Exists(w.Fake("sudo")) {
				t.Error("the package was written, or sudo ran")
			}
		})
	}
}
