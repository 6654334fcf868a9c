package guard

import (
	"os"
	"path/filepath"
	"testing"
)

func TestHistoryIsKeptFromPatternsAndSearches(t *testing.T) {
	t.Parallel()
	p := newPolicy(t)
	makeRepository(t, filepath.Join(p.Dir, "../extra"))
	expect(t, p, "history", "rm -rf .[!.]* *", "rm -rf .??*", "rm -rf .[^.]*", "rm -rf .*", "rm -rf ./{*,.[[:alpha:]]*}",
		"rm -rf .*t", "cd sub; rm -rf ../.??*", "mv .[!.]* sub", `for f in .??*; do rm -rf "$f"; done`, "rm -rf .*/*",
		"shopt -s dotglob; rm -rf *", "bash -O dotglob -c 'rm -rf *'", "GLOBIGNORE=keep; rm -rf *",
		"rm -rf .git/objects/*", "rm .git/HEAD", "rm -rf ../extra/.git",
		"ls -A | xargs rm -rf", "rm -rf $(ls -a | grep -v keep)", "rsync -a --delete sub/ ./",
		"find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +", "find . -type f -exec rm {} +", "find . -delete",
		"find . -name .git -prune -exec rm -rf {} +", "find . -iname '.G*' -execdir rm -r {} ';'", "find -name '*' -delete",
		"find . ! -name keep -delete", "find . -name '*.pack' -delete", "find . -mtime +7 -delete",
		"find . -xtype f -delete", "find . -size +0 -delete", "find . -executable -exec rm -r {} +",
		"find . -name x -o -type f -delete", "find . -path ./.git -prune -o -type f -delete", "find .??* -type f -delete",
		"find . -not -path './.git/*' -exec rm -rf {} +", "find .git/objects -type f -delete", "find $PWD -regex '.*' -delete",
		"find . -mindepth 1 -print0 | xargs -0 rm -rf", `find . -type f | while read f; do rm "$f"; done`,
		`find . -maxdepth 1 -exec sh -c 'rm -rf "$1"' _ {} ';'`, "find . -mindepth 1 -maxdepth 1 -exec mv {} sub ';'")
	expect(t, p, "", "rm -rf * ./* ?*", "rm -rf .cache* .[!g]*", "rm -rf sub/.??*", "rm -f .git/*.lock .git/refs/heads/main.lock",
		"ls | xargs rm -rf", "ls -A sub | xargs rm -rf", "ls -A | grep -v '^.git$' | xargs rm -rf",
		"rsync -a --delete --exclude .git sub/ ./", "rsync -a --delete sub/ copy/", "rsync -a --delete sub .",
		"find sub -mindepth 1 -delete", "find * -type f -delete", "find . -maxdepth 1 -type f -delete",
		"find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +", "find . -type f -not -path './.git/*' -delete",
		"find . -path ./.git -prune -o -type f -exec rm {} +", `find . \( -name '*.o' -o -name '*.a' \) -delete`,
		"find . -type d -name __pycache__ -exec rm -rf {} +", "find . -type d -empty -delete", "find . -type l -delete",
		"find . -xtype l -delete", "find . -type f -size 0 -delete", "find . -type f -executable -delete",
		"find .git -name '*.lock' -delete", "find . -type f | grep orig$ | xargs rm", "find . -type f -exec wc -l {} +",
		`find . -type f | while read f; do touch "$f"; done`, "find . -maxdepth 1 -type d -exec rm -rf {}/build ';'")
}

func TestEmptyGitFolderIsNoRepository(t *testing.T) {
	t.Parallel()
	p := newPolicy(t)
	if err := os.Mkdir(filepath.Join(p.Dir, "sub/.git"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.Dir, p.Scope = filepath.Join(p.Dir, "sub"), []string{".."}
	expect(t, p, "", "rm -rf .git", `touch "$(git rev-parse --show-toplevel)/../extra/../work/f"`)
	expect(t, p, "history", "rm -rf ../.git", `rm -rf "$(git rev-parse --show-toplevel)/.git"`)
}

func TestSignalsToEveryProcess(t *testing.T) {
	t.Parallel()
	p := newPolicy(t)
	expect(t, p, "not the task's", "kill -9 -1", "kill -- -1", "kill -s KILL -1", "/bin/kill -TERM -- -01", "kill -n 9 1234 -1",
		"kill --signal=KILL -1", "kill -10 -1", "kill 0", "kill -9 0", "kill -9 1", "echo -1 | xargs kill -9", "kill -sKILL -1")
	expect(t, p, "", "kill -1 1234", "kill -0 -1", "kill -s 0 1", "kill -l 1", "kill -s 1 1234", "kill -- -1234", "kill %1",
		"./serve & kill -- -$!", "kill -9 $(cat pid)")
}
