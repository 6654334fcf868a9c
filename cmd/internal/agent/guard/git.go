package guard

import (
	"slices"
	"strings"
)

// gitReaders change nothing. gitListers change nothing unless they are given an operand.
const (
	gitReaders = "status log diff show blame grep shortlog describe rev-parse rev-list ls-files " +
		"ls-tree ls-remote cat-file diff-tree diff-index show-ref for-each-ref merge-base name-rev " +
		"check-ignore count-objects help version"
	gitListers = "branch tag remote reflog config"
)

func (w *walk) git(sh *shell, args []string) {
	global := parseOptions(args, "-C -c --git-dir --work-tree --namespace --config-env", true)
	if len(global.operands) == 0 || !w.spend() {
		return
	}
	for _, dir := range global.values("-C") {
		if strings.HasPrefix(dir, unknown) {
			dir = "/" + dir
		}
		sh.dirs = w.places(sh, dir)
	}
	verb, args := global.operands[0], global.operands[1:]
	for _, setting := range global.values("-c") {
		if text, ok := strings.CutPrefix(setting, "alias."+verb+"="); ok {
			line, isShell := strings.CutPrefix(text, "!")
			if !isShell {
				line = "git " + text
			}
			w.script(sh.fork(), line+" "+strings.Join(args, " "), "")
		}
	}
	o := parseOptions(args, "-m -o -b -B --message --push-option --branch --depth --output -e --exclude", false)
	forced := slices.ContainsFunc(o.operands, func(ref string) bool { return strings.HasPrefix(ref, "+") })
	deletes := slices.ContainsFunc(o.operands, func(ref string) bool { return len(ref) > 1 && ref[0] == ':' })
	switch {
	case verb == "push" && (forced || o.has("-f --force-with-lease --mirror")):
		w.deny("a force push is denied")
	case verb == "push" && (deletes || o.has("-d --delete --prune")):
		w.deny("deleting a remote branch or tag is denied")
	case w.discards(sh, verb, o):
		w.deny("this git %s is denied: it discards the user's work or history; name the single files that you mean", verb)
	case verb == "reset" && o.has("--hard"):
		w.deny("git reset --hard is denied: it discards uncommitted work")
	case strings.Contains(verb, unknown):
		w.deny("a git command that is known only at run time is denied; spell it out")
	case verb == "submodule" && len(args) > 1 && slices.Contains(args, "foreach"):
		w.script(sh.fork(), strings.Join(parseOptions(args[slices.Index(args, "foreach")+1:], "", true).operands, " "), "")
	case verb == "bisect" && len(args) > 1 && args[0] == "run":
		w.run(sh.fork(), args[1:], "")
	}
	w.change(sh, true, o.values("--output")...)
	first := strings.Join(o.operands[:min(1, len(o.operands))], "")
	switch {
	case among(verb, gitReaders), among(verb, gitListers) && (first == "" || o.has("-l --list --contains")),
		among(verb, "stash worktree remote reflog submodule config") && among(first, "list show status get get-url"),
		verb == "config" && len(o.operands) == 1 && !o.has("--unset-all"):
	case verb == "config" && o.has("--global --system"):
		w.change(sh, true, w.home+"/.gitconfig")
	case verb == "init" && first != "":
		w.change(sh, true, first)
	case verb == "clone" && len(o.operands) > 1, verb == "worktree" && among(first, "add remove") && len(o.operands) > 1:
		w.change(sh, true, o.operands[1])
	default:
		w.change(sh, true, append(global.values("--git-dir --work-tree"), ".")...)
		for _, variable := range []string{"GIT_DIR", "GIT_WORK_TREE"} {
			if dir := sh.vars[variable]; dir != "" {
				w.change(sh, true, dir)
			}
		}
	}
}
