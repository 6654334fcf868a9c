package guard

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A Use is one command of a script, with the absolute paths that it names. They need not exist.
type Use struct {
	Program string // "<" for a redirected input
	Args    []string
	Dir     string // where it runs
	// Scripts are run as programs, and Files are the other arguments, as far as they could be paths.
	Scripts, Files []string
	// IsCaptured says that its output goes to a file or to another command.
	IsCaptured bool
}

// Uses lists what a script runs when it starts in dir, and what it writes, as far as reading it shows.
func Uses(dir, script string) (uses []Use, written []string) {
	w := newWalk(newScope(&Policy{Dir: dir, Unsafe: true}))
	w.uses = []Use{}
	w.script(&shell{dirs: []string{dir}, vars: map[string]string{}, args: []string{"sh"}}, script, "")
	return w.uses, w.made
}

var outputFlag = lazyregexp.MustCompile(`^(-o|--?(out|output|log|report|junit|cover)[\w-]*)$`)

// noteUse takes a command that is about to be judged.
func (w *walk) noteUse(sh *shell, name string, args []string) {
	if w.uses == nil {
		return
	}
	use := Use{Program: name, Args: args, IsCaptured: sh.isCaptured}
	if len(sh.dirs) > 0 {
		use.Dir = sh.dirs[len(sh.dirs)-1]
	}
	for i, arg := range args {
		flag := args[max(i-1, 0)]
		if before, value, found := strings.Cut(arg, "="); found {
			flag, arg = before, value
		}
		if paths := w.named(sh, arg); outputFlag.MatchString(flag) {
			w.made = append(w.made, paths...)
		} else {
			use.Files = append(use.Files, paths...)
		}
	}
	w.uses = append(w.uses, use)
}

// noteScript takes the word of the latest command that names a program's file.
func (w *walk) noteScript(sh *shell, word string) {
	if len(w.uses) == 0 {
		return
	}
	use := &w.uses[len(w.uses)-1]
	use.Scripts = append(use.Scripts, w.named(sh, word)...)
	use.Files = slices.DeleteFunc(use.Files, func(file string) bool { return slices.Contains(use.Scripts, file) })
}

// named lists what a word may name: a symlink, and its target too.
func (w *walk) named(sh *shell, word string) (paths []string) {
	if word == "" || strings.HasPrefix(word, "-") || strings.Contains(word, unknown) {
		return nil
	}
	for _, path := range w.places(sh, word) {
		paths = append(paths, w.entry(path), w.resolve(path))
	}
	return slices.Compact(paths)
}
