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
	root, err := moduleRoot()
	if err != nil {
		return p, err
	}
	fakesDir := filepath.Join(root, strings.TrimPrefix(fakesPackage, module))
	p.captures = filepath.Join(fakesDir, "..", "testdata")
	if err := trackSources(root); err != nil {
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

func isRace() bool { return slices.Contains(productFlags(), "-race=true") }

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

// moduleRoot is the folder of go.mod. go test starts each test binary below it.
func moduleRoot() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if Exists(filepath.Join(dir, "go.mod")) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not in clawtriage's source folder; run the tests with go test", startDir)
}

// trackSources reads the module's folders. go test notes that, and drops its cached result when a file in them changes.
func trackSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

func goCommand(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Dir, cmd.Stderr = startEnv, startDir, &stderr
	if !isRace() {
		cmd.Env = append(slices.Clip(startEnv), "CGO_ENABLED=0") // as released; it also starts sooner
	}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
