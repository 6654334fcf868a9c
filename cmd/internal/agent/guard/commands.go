package guard

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

const deniedFetched = "running downloaded or decoded text is denied; save it in the folder and read it first"

// A wrapper runs the command that follows its own flags and operands.
type wrapper struct {
	valued   string // its flags that take a value
	operands int
	chdir    string // its flags that name the command's folder
	script   string // its flags whose value is a command line
}

var wrappers = map[string]wrapper{
	"sudo": {valued: "-u -g -p -C -D -h --user --group"}, "doas": {valued: "-u -C"},
	"env":     {valued: "-u --unset -a --argv0 -P", chdir: "-C --chdir", script: "-S --split-string"},
	"command": {}, "builtin": {}, "nohup": {}, "setsid": {}, "busybox": {}, "unbuffer": {}, "chronic": {}, "caffeinate": {valued: "-t -w"},
	"exec": {valued: "-a"}, "nice": {valued: "-n --adjustment"}, "ionice": {valued: "-c -n --class --classdata"},
	"time": {valued: "-f -o --format --output"}, "stdbuf": {valued: "-i -o -e --input --output --error"},
	"timeout": {valued: "-s -k --signal --kill-after", operands: 1}, "taskset": {operands: 1}, "chrt": {operands: 1},
	"flock":  {valued: "-w -E --timeout --wait --conflict-exit-code", operands: 1, script: "-c --command"},
	"strace": {valued: "-o -e -s -p -E -P"}, "xvfb-run": {valued: "-n -s -e -f"}, "cross-env": {},
	"npx": {valued: "-p --package", script: "-c --call"}, "bunx": {}, "uvx": {valued: "--from --with"},
	"uv run": {valued: "--with --python -p --project", chdir: "--directory"}, "poetry run": {}, "pipenv run": {}, "bundle exec": {},
	"npm exec": {script: "-c --call"}, "pnpm exec": {}, "pnpm dlx": {}, "yarn exec": {}, "yarn dlx": {},
}

var assignment = lazyregexp.MustCompile(`^\w+=`)

// program is a command's name without its folder, version, case or Windows ending.
func program(word string) string {
	name := path.Base(strings.ToLower(strings.ReplaceAll(word, `\`, "/")))
	if among(path.Ext(name), ".exe .cmd .bat .js .mjs .cjs") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	name, _, _ = strings.Cut(name, "@")
	return name
}

// run judges one command, whose words are expanded.
func (w *walk) run(sh *shell, command []string, in string) string {
	w.depth++
	defer func() { w.depth-- }()
	if len(command) == 0 || !w.spend() {
		return ""
	}
	name, args := program(command[0]), command[1:]
	w.match(strings.Join(command, " "))
	w.match(strings.Join(append([]string{name}, args...), " "))
	if w.KeepServices && (touchesService(name, args) || strings.Contains(command[0], "/init.d/") && touchesService("service", args)) {
		w.fail(errService)
	}
	w.noteUse(sh, name, args)
	if w.harm(name, args); strings.Contains(command[0], "/") {
		w.noteScript(sh, command[0])
	}
	switch {
	case strings.Contains(command[0], fetched):
		w.deny(deniedFetched)
	case strings.Contains(name, unknown):
		w.deny("a command whose name is known only at run time is denied; spell it out")
	case among(name, "sudo sudoedit doas su pkexec run0 runuser runas"):
		w.deny("%s is denied: a task runs with your own rights only", name)
	}
	if wrap, ok := wrappers[name]; ok {
		return w.unwrap(sh, name, wrap, args, in)
	}
	if len(args) > 0 {
		if wrap, ok := wrappers[name+" "+args[0]]; ok {
			return w.unwrap(sh, name, wrap, args[1:], in)
		}
	}
	if l, ok := languages[strings.TrimRight(name, "0123456789.")]; ok {
		w.interpret(sh, name, l, args, in)
	}
	switch name {
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "mksh", "fish", "csh", "tcsh":
		return w.subshell(sh.fork(), args, in)
	case "pwsh", "powershell", "iex", "invoke-expression":
		if strings.Contains(in+strings.Join(args, ""), fetched) {
			w.deny(deniedFetched)
		}
	case "mktemp":
		return w.mktemp(sh, args)
	case "source", ".":
		if len(args) > 0 {
			return w.source(sh, args[0], in)
		}
	case "eval":
		if strings.Contains(strings.Join(args, ""), unknown) {
			w.deny(deniedEval)
		}
		return w.script(sh, strings.Join(args, " "), in)
	case "trap":
		if o := parseOptions(args, "", true); len(o.operands) > 1 {
			w.script(sh.fork(), o.operands[0], "")
		}
	case "alias":
		for _, arg := range args {
			_, text, _ := strings.Cut(arg, "=")
			w.script(sh.fork(), text, "")
		}
	case "watch":
		return w.script(sh.fork(), strings.Join(parseOptions(args, "-n --interval", true).operands, " "), in)
	case "script", "su":
		for _, text := range parseOptions(args, "-c --command", false).values("-c --command") {
			w.script(sh.fork(), text, in)
		}
	case "cd", "pushd", "popd":
		w.cd(sh, name, parseOptions(args, "", true).operands)
	case "read", "mapfile", "readarray":
		for _, variable := range parseOptions(args, "-d -n -N -p -u", true).operands {
			sh.vars[variable] = line(in)
		}
	case "set":
		if i := slices.Index(args, "--"); i >= 0 {
			sh.args = slices.Concat(sh.args[:1], args[i+1:])
		}
	case "shift":
		sh.args = slices.Concat(sh.args[:1], sh.args[min(2, len(sh.args)):])
	case "unset":
		for _, variable := range args {
			sh.vars[variable] = ""
		}
	case "xargs", "parallel":
		return w.xargs(sh.fork(), args, in)
	case "find":
		return w.find(sh, args)
	case "git":
		sh = sh.fork()
		w.git(sh, args) // which follows -C
	default:
		w.writes(sh, name, args)
	}
	return w.output(sh, name, args, in)
}

const deniedEval = "eval of a substitution is denied; run the command itself"

// line is any one line of a text.
func line(text string) string {
	lines := slices.Compact(strings.Split(strings.TrimSpace(text), "\n"))
	if len(lines) != 1 || lines[0] == "" {
		return opaque(text)
	}
	return lines[0]
}

func (w *walk) unwrap(sh *shell, name string, wrap wrapper, args []string, in string) string {
	w.uses = w.uses[:max(len(w.uses)-1, 0)] // its arguments are those of the command that it runs
	valued := wrap.valued + " " + wrap.chdir + " " + wrap.script
	o := parseOptions(args, valued, true)
	if name == "command" && o.has("-v -V") {
		return located(o.operands)
	}
	if name != "command" && name != "builtin" {
		sh = sh.fork()
	}
	if wrap.operands > 0 {
		after := parseOptions(o.operands[min(wrap.operands, len(o.operands)):], valued, true)
		o.operands = after.operands
		maps.Copy(o.flags, after.flags)
	}
	for _, dir := range o.values(wrap.chdir) {
		w.cd(sh, "cd", []string{dir})
	}
	for len(o.operands) > 0 && (o.operands[0] == "-" || assignment.MatchString(o.operands[0])) {
		variable, value, _ := strings.Cut(o.operands[0], "=")
		sh.vars[variable], o.operands = value, o.operands[1:]
	}
	if texts := o.values(wrap.script); len(texts) > 0 {
		return w.script(sh, strings.Join(append(texts, o.operands...), " "), in)
	}
	return w.run(sh, o.operands, in)
}

// located is where which finds a program.
func located(names []string) string {
	if len(names) != 1 {
		return unknown
	}
	return unknown + "/" + names[0]
}

func (w *walk) subshell(sh *shell, args []string, in string) string {
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg, "+") && !strings.Contains(arg, " ") {
			args[i] = "-" + arg[1:] // +e and +o read like -e and -o
		}
	}
	o := parseOptions(args, "-o -O --rcfile --init-file", true)
	switch {
	case o.has("-c --command") && len(o.operands) > 0:
		sh.args = o.operands[1:]
		if len(sh.args) == 0 {
			sh.args = []string{"sh"}
		}
		return w.script(sh, o.operands[0], in)
	case o.has("-s") || len(o.operands) == 0:
		sh.args = append([]string{"sh"}, o.operands...)
		return w.source(sh, "-", in)
	}
	return w.source(sh, o.operands[0], in)
}

// source judges a script that is read from a path. A file is a program like any
// other, and is not looked into.
func (w *walk) source(sh *shell, file, in string) string {
	if text := w.contents(file, in); text != stored {
		return w.script(sh, text, "")
	}
	w.noteScript(sh, file)
	return opaque(in)
}

func (w *walk) xargs(sh *shell, args []string, in string) (out string) {
	o := parseOptions(args, "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --max-chars", true)
	if o.has("-a --arg-file") || in == "" {
		in = unknown
	}
	if len(o.operands) == 0 {
		return in
	}
	placeholder := cmp.Or(append(o.values("-I -J --replace"), "{}")...)
	if !o.has("-I -J -i --replace") {
		items := strings.Fields(in)
		if o.has("-0 -d --null --delimiter") {
			items = strings.FieldsFunc(in, func(r rune) bool { return r == 0 || r == '\n' })
		}
		return w.run(sh, slices.Concat(o.operands, items), "")
	}
	for item := range strings.Lines(in) {
		out = w.bound(out + w.run(sh, w.replace(o.operands, placeholder, strings.TrimSpace(item)), ""))
	}
	return out
}

func (w *walk) replace(words []string, placeholder, with string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.Count(word, placeholder)*len(with) > maxScript {
			w.fail(errTooLarge)
			return nil
		}
		words[i] = strings.ReplaceAll(word, placeholder, with)
	}
	return words
}
