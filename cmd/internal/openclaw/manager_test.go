package openclaw

import "testing"

func TestThePackagesPlaceNamesItsManager(t *testing.T) {
	for root, want := range map[string]PackageManager{
		"/opt/homebrew/Cellar/openclaw-cli/2026.9.6/libexec/lib/node_modules/openclaw": Homebrew,
		"/opt/homebrew/lib/node_modules/openclaw":                                      NPM,
		"/home/u/.bun/install/global/node_modules/openclaw":                            Bun,
	} {
		if got := (Program{Root: root}).Manager(); got != want {
			t.Errorf("%s: got %q, want %q", root, got, want)
		}
	}
}
