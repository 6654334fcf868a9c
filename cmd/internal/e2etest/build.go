//go:build unix

package e2etest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	module         = "github.com/clawtriage/clawtriage"
	productPackage = module + "/cmd/clawtriage"
	fakesPackage   = module + "/cmd/internal/e2etest/fake/program"
)

// These are taken at the start, since a test may change them.
var (
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
)

// Each world has its own TMPDIR instead of the shared folder. productFlags does the same for the product.
func init() { openclaw.SharedTemp = "" }

// programs holds the paths of what a world runs.
type programs struct {
	product, fakes string
	captures       string // the fakes' testdata
}

var buildOnce = sync.OnceValues(build)

func build() (p programs, err error) {
	fakesDir, err := goCommand("list", "-find", "-f", "{{.Dir}}", fakesPackage)
	if err != nil {
		return p, err
	}
	p.captures = filepath.Join(fakesDir, "..", "testdata")
	if err := trackSources(); err != nil {
		return p, err
	}

	// Test binaries take turns, so that one links and the others find the result.
	// Locking a source folder leaves no file behind.
	lock, err := os.Open(fakesDir)
	if err != nil {
		return p, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return p, fmt.Errorf("lock %s: %w", fakesDir, err)
	}
	if p.product, err = cachedExecutable(productPackage, productFlags()...); err != nil {
		return p, err
	}
	p.fakes, err = cachedExecutable(fakesPackage)
	return p, err
}

// productFlags builds clawtriage as this test binary was built.
func productFlags() []string {
	flags := []string{"-ldflags=-X " + reflect.TypeFor[openclaw.Failure]().PkgPath() + ".SharedTemp="}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-race" || s.Key == "-tags" {
				flags = append(flags, s.Key+"="+s.Value)
			}
		}
	}
	if os.Getenv("GOCOVERDIR") != "" {
		flags = append(flags, "-cover")
	}
	return flags
}

// cachedExecutable returns the path of a program in Go's build cache, where it never changes.
// A go run that has to link names a temporary copy. The next one names the cached file.
func cachedExecutable(pkg string, flags ...string) (string, error) {
	for range 2 {
		path, err := goCommand(slices.Concat([]string{"run", "-exec=echo"}, flags, []string{pkg})...)
		if err != nil || Exists(path) {
			return path, err
		}
	}
	return "", fmt.Errorf("go run did not cache %s: see that go env GOCACHE is a writable folder", pkg)
}

// trackSources reads the folders that the programs are built from, with their testdata.
// go test notes that, and drops its cached result when a file in them changes.
func trackSources() error {
	const ownFolders = `{{if and .Module .Module.Main}}{{.Dir}}{{"\n"}}{{.Module.GoMod}}{{end}}`
	list, err := goCommand("list", "-deps", "-f", ownFolders, productPackage, fakesPackage)
	if err != nil {
		return err
	}
	for path := range strings.SplitSeq(list, "\n") {
		if err := filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}

func goCommand(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Dir, cmd.Stderr = startEnv, startDir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
