package guard

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// This file has the commands that do harm beyond the folder's files: to history, elsewhere, or to other processes.

// publishers are the words with which a program publishes or deletes something elsewhere.
var publishers = map[string][]string{
	"npm": {"publish", "unpublish", "deprecate"}, "pnpm": {"publish", "unpublish"}, "yarn": {"publish", "npm publish"},
	"bun": {"publish"}, "deno": {"publish"}, "jsr": {"publish"}, "lerna": {"publish"}, "changeset": {"publish"},
	"cargo": {"publish", "yank"}, "gem": {"push", "yank"}, "twine": {"upload"},
	"mvn": {"deploy", "clean deploy"}, "mvnw": {"deploy", "clean deploy"}, "gradle": {"publish"}, "gradlew": {"publish"},
	"python": {"twine upload"}, "python3": {"twine upload"},
	"poetry": {"publish"}, "uv": {"publish"}, "hatch": {"publish"}, "flit": {"publish"}, "dotnet": {"nuget push"},
	"docker": {"push", "image push"}, "podman": {"push"}, "helm": {"push", "uninstall"}, "kubectl": {"delete"},
	"terraform": {"destroy"}, "tofu": {"destroy"}, "aws": {"s3 rm", "s3 rb"},
	"gh": {"release create", "release delete", "release upload", "repo delete", "repo archive", "issue delete", "pr merge"},
}

func (w *walk) harm(name string, args []string) {
	o := parseOptions(args, "-C -F -R -n -w --prefix --dir --filter --workspace --registry --repo --namespace --context --tag --access --otp", false)
	words := strings.Join(o.operands, " ") + " "
	isTrial := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--dry-run") || arg == "--help" })
	isNamed := func(arg string) bool { return strings.Contains(arg, named) }
	switch {
	case isTrial:
	case slices.ContainsFunc(publishers[name], func(verb string) bool { return strings.HasPrefix(words, verb+" ") }):
		w.deny("publishing or deleting elsewhere is denied: %s %s", name, o.operands[0])
	case among(name, "killall killall5 pkill") && !o.has("-0 -l -P --parent -F --pidfile"),
		name == "taskkill" && slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, "/im") }),
		name == "kill" && !o.has("-0") && slices.ContainsFunc(args, isNamed):
		w.deny("ending processes by name is denied, as some may not be the task's; kill those that you started, by their id")
	case name == "kill" && signalsOthers(args):
		w.deny("this kill is denied: it reaches processes that are not the task's; kill those that you started, by their id")
	}
}

// discards reports a git command that throws away work or history wholesale. Naming single files is fine.
func (w *walk) discards(sh *shell, verb string, o options) bool {
	first := strings.Join(o.operands[:min(1, len(o.operands))], "")
	isWide := func(spec string) bool {
		return spec == ":/" || strings.ContainsAny(spec, "*?"+unknown) || slices.ContainsFunc(sh.dirs, func(dir string) bool {
			return osutil.IsDir(join(dir, spec))
		})
	}
	isWhole := func(spec string) bool { return strings.Trim(spec, "./*:") == "" || w.resolve(spec) == w.resolve(w.Dir) }
	switch verb {
	case "restore":
		return (!o.has("-S --staged") || o.has("-W --worktree")) && slices.ContainsFunc(o.operands, isWide)
	case "checkout":
		// One word with no -- before it is more likely a branch than the folder of that name.
		mayBeBranch := len(o.operands) == 1 && !o.ended && !isWhole(first) && !strings.HasSuffix(first, "/")
		return o.has("-f --force") || (!mayBeBranch && !o.has("-b -B") && slices.ContainsFunc(o.operands, isWide))
	case "switch":
		return o.has("-f --force --discard-changes")
	case "clean":
		return !o.has("-n --dry-run") && (first == "" || slices.ContainsFunc(o.operands, isWhole))
	case "stash":
		return among(first, "clear drop")
	case "branch":
		return o.has("-D") || (o.has("-d --delete") && o.has("-f --force"))
	case "reflog":
		return among(first, "expire delete")
	case "gc":
		return slices.ContainsFunc(o.values("--prune"), func(age string) bool { return among(age, "now all") })
	case "update-ref":
		return o.has("-d")
	}
	return among(verb, "filter-branch filter-repo")
}

// signalsOthers reports a kill of every process (-1), of the agent's own group (0) or of init (1).
func signalsOthers(args []string) bool {
	signal := ""
	switch {
	case len(args) > 1 && among(args[0], "-s -n --signal"):
		signal, args = args[1], args[2:]
	case len(args) > 0 && args[0] != "--" && strings.HasPrefix(args[0], "-"):
		signal, args = args[0][1:], args[1:]
	}
	return !among(signal, "0 l L") && slices.ContainsFunc(args, func(arg string) bool {
		pid, err := strconv.Atoi(arg)
		return err == nil && pid >= -1 && pid <= 1
	})
}
