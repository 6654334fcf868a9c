package home

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// nameFile, in an installation's folder, holds the name that the folder's own name is a hash of.
const nameFile = "name"

// KnownAs returns the name of the installation whose state is in stateDir. That is stateDir, unless
// the home knows only an earlier path that now leads there. The likely paths are tried beside the
// recorded ones, since older releases recorded none. It writes nothing.
func (h *Home) KnownAs(stateDir string, likely []string) string {
	if h.knows(stateDir) {
		return stateDir
	}
	for _, name := range append(h.Names(), likely...) {
		if h.knows(name) && osutil.Resolve(name) == stateDir {
			return name
		}
	}
	return stateDir
}

// Names lists those that RecordName recorded.
func (h *Home) Names() (names []string) {
	folders, _ := os.ReadDir(h.Path("installations")) // a new home has none
	for _, folder := range folders {
		if name, err := os.ReadFile(h.Path("installations", folder.Name(), nameFile)); err == nil {
			names = append(names, string(name))
		}
	}
	return names
}

// RecordName lets KnownAs find the installation after a move, by whichever path it is then selected.
func (h *Home) RecordName(in *openclaw.Installation) error {
	path := filepath.Join(h.InstallationDir(in), nameFile)
	if stored, err := os.ReadFile(path); err == nil && string(stored) == in.Name() {
		return nil
	}
	return queue.WriteFile(path, []byte(in.Name()))
}

func (h *Home) knows(name string) bool { return osutil.Exists(h.dirOf(name)) }

func (h *Home) dirOf(name string) string {
	return h.Path("installations", fmt.Sprintf("%.6x", sha256.Sum256([]byte(name))))
}
