package guard

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// output is what a command prints, as far as a later command could act on it.
func (w *walk) output(sh *shell, name string, args []string, in string) string {
	o := parseOptions(args, "", false)
	switch {
	case among(name, "curl wget wget2 fetch http https xh aria2c nc ncat socat iwr irm invoke-webrequest invoke-restmethod "+
		"base64 base32 basenc xxd uudecode openssl"):
		return unknown + fetched
	case among(name, "pgrep pidof ps") && !o.has("-p -P --pid --ppid --parent"):
		return unknown + named + "\n"
	case name == "echo":
		for len(args) > 0 && strings.TrimRight(args[0], "neE") == "-" {
			args = args[1:]
		}
		return strings.ReplaceAll(strings.Join(args, " "), `\n`, "\n") + "\n"
	case name == "printf" && len(args) > 0:
		text, used, err := expand.Format(nil, args[0], args[1:])
		if err == nil && used >= len(args)-1 {
			return text
		}
		return strings.Join(args[1:], "\n") + "\n"
	case name == "pwd":
		return only(sh.dirs) + "\n"
	case name == "git" && o.has("--show-toplevel"):
		return w.repository(only(sh.dirs)) + "\n"
	case name == "which":
		return located(o.operands)
	case name == "dirname" && len(args) == 1 && (strings.Contains(args[0], "/") || !strings.Contains(args[0], unknown)):
		return path.Dir(args[0]) + "\n"
	case name == "basename" && len(args) > 0 && strings.HasPrefix(path.Base(args[0]), unknown):
		return "./" + path.Base(args[0]) + "\n"
	case name == "basename" && len(args) > 0:
		return path.Base(args[0]) + "\n"
	case among(name, "realpath readlink") && len(o.operands) == 1:
		return o.operands[0] + "\n"
	case among(name, "date seq nproc"):
		return "1\n"
	case name == "cat" && len(o.operands) == 1:
		return w.contents(o.operands[0], in)
	case name == "grep" && in != "" && (!o.has("-v --invert-match") || mentionsGit(args)):
		return strings.ReplaceAll(in, historic, "")
	case in != "" && (among(name, "tee sort uniq head tail grep") || name == "cat" && len(o.operands) == 0):
		return in
	case strings.Replace(in, historic, "", 1) == found+"\n" &&
		(name == "cut" || name == "awk" && !strings.Contains(strings.Join(args, ""), `"`)): // a column of a listing
		return in
	case name == "ls" && w.listsHistory(sh, o):
		return strings.Replace(listed(o.operands), found, found+historic, 1)
	case among(name, "ls grep rg fd gofmt git"):
		return listed(o.operands)
	case among(name, "cd pushd popd set true : test [ mkdir"):
		return ""
	}
	texts := []string{in}
	for _, arg := range args {
		texts = append(texts, arg, w.pipes[arg])
	}
	return opaque(texts...)
}

// listed is the output of a command that names files below its operands.
func listed(operands []string) string {
	out := found + "\n"
	for _, operand := range operands {
		if path.IsAbs(operand) || strings.HasPrefix(operand, "..") || strings.HasPrefix(operand, unknown) {
			out += operand + "/" + unknown + "\n"
		}
	}
	return out
}

// mktemp returns the path that it makes. One in the temporary folder joins the
// scope, since it is new and so holds nothing of the user's.
func (w *walk) mktemp(sh *shell, args []string) string {
	o := parseOptions(args, "-p --suffix", false)
	temp := cmp.Or(w.getenv("TMPDIR"), "/tmp")
	name := cmp.Or(append(o.operands, "tmp")...) + unknown
	if len(o.operands) == 0 || o.has("-t -p --tmpdir") {
		name = cmp.Or(append(o.values("-p --tmpdir"), sh.vars["TMPDIR"], temp)...) + "/" + name
	}
	for _, made := range w.places(sh, name) {
		made = w.resolve(made)
		if filepath.Dir(made) == w.resolve(temp) || filepath.Dir(made) == w.resolve("/tmp") {
			w.roots = append(w.roots, made)
		}
	}
	w.change(sh, true, name)
	return name + "\n"
}
