package guard

import (
	"slices"
	"strings"
)

// Scripts lists the files that a command runs as programs when it starts in dir, as far as reading it shows.
func Scripts(dir, command string) []string {
	w := newWalk(newScope(&Policy{Dir: dir, Unsafe: true}))
	w.script(&shell{dirs: []string{dir}, vars: map[string]string{}, args: []string{"sh"}}, command, "")
	return slices.Compact(w.scripts)
}

// noteScript takes a word that names a program's file.
func (w *walk) noteScript(sh *shell, word string) {
	if word != "-" && !strings.Contains(word, unknown) {
		for _, path := range w.places(sh, word) {
			w.scripts = append(w.scripts, w.entry(path), w.resolve(path))
		}
	}
}
