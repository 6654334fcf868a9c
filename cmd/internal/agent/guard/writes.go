package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// targets says which operands a command changes.
type targets int

const (
	noOperand   targets = iota
	allOperands         // through a symlink
	allEntries          // the symlink itself
	afterFirst          // the first is a mode or an owner
	lastOperand         // the others are sources
)

// A writer is a command whose arguments say what it changes.
type writer struct {
	targets targets
	valued  string // its other flags that take a value
	outputs string // its flags whose value is written
	when    string // if set, operands change only under one of these flags
}

const intoFolder = "-t --target-directory"

var writers = map[string]writer{
	"rm": {targets: allEntries}, "rmdir": {targets: allEntries}, "unlink": {targets: allEntries}, "rimraf": {targets: allEntries},
	"tee": {targets: allOperands}, "shred": {targets: allOperands, valued: "-n -s"}, "mkfifo": {targets: allOperands, valued: "-m"},
	"mkdir": {targets: allOperands, valued: "-m --mode"}, "touch": {targets: allOperands, valued: "-d -r -t --date --reference"},
	"truncate": {targets: allOperands, valued: "-s -r --size --reference"},
	"chmod":    {targets: afterFirst}, "chown": {targets: afterFirst}, "chgrp": {targets: afterFirst},
	"cp":      {targets: lastOperand, valued: "-S", outputs: intoFolder},
	"mv":      {targets: lastOperand, valued: "-S", outputs: intoFolder},
	"ln":      {targets: lastOperand, valued: "-S", outputs: intoFolder},
	"install": {targets: lastOperand, valued: "-m -o -g -S", outputs: intoFolder},
	"rsync":   {targets: lastOperand, valued: "-e -f --exclude --include --filter"}, "scp": {targets: lastOperand, valued: "-i -o -P -F"},
	"sed":   {targets: afterFirst, valued: "-e -f --expression --file", when: "-i -I --in-place"},
	"gofmt": {targets: allOperands, valued: "-r", when: "-w"}, "prettier": {targets: allOperands, when: "-w --write"},
	"curl": {valued: "-H -d -X -u -A -e -w -F -b -T", outputs: "-o --output --output-dir -D --dump-header -c --cookie-jar"},
	"wget": {outputs: "-O --output-document -P --directory-prefix -o --output-file"},
	"sort": {valued: "-k -t", outputs: "-o --output"}, "unzip": {outputs: "-d"},
	"patch": {targets: allOperands, valued: "-p -i --input", outputs: "-o -d --output --directory"},
	"gzip":  {targets: allEntries}, "gunzip": {targets: allEntries}, "xz": {targets: allEntries}, "bzip2": {targets: allEntries},
}

func (w *walk) writes(sh *shell, name string, args []string) {
	switch name {
	case "dd":
		for _, arg := range args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				w.change(sh, true, file)
			}
		}
	case "sed":
		args = withoutSuffix(args)
	case "tar":
		w.tar(sh, args)
	case "zip":
		files := parseOptions(args, "", false).operands
		w.change(sh, true, files[:min(1, len(files))]...)
	case "go", "cc", "gcc", "g++", "c++", "clang", "clang++", "rustc":
		if i := slices.Index(args, "-o"); i >= 0 && i+1 < len(args) {
			w.change(sh, true, args[i+1])
		}
	}
	wr, ok := writers[name]
	if !ok {
		return
	}
	o := parseOptions(args, wr.valued+" "+wr.outputs, false)
	outputs, files := slices.DeleteFunc(o.values(wr.outputs), func(file string) bool { return file == "-" }), o.operands
	w.change(sh, true, outputs...)
	switch {
	case name == "patch", name == "curl" && o.has("-O --remote-name"),
		name == "wget" && !o.has("-O --output-document --spider"), name == "unzip" && !o.has("-l -p -t"):
		w.change(sh, true, ".")
	case wr.when != "" && !o.has(wr.when), among(name, "gzip gunzip xz bzip2") && o.has("-c -l -t --stdout"):
		return
	}
	switch {
	case name == "rimraf", name == "rm" && o.has("-r -R --recursive"):
		w.remove(sh, files...)
	case wr.targets == allOperands, wr.targets == allEntries, name == "install" && o.has("-d"):
		w.change(sh, wr.targets != allEntries, files...)
		if among(name, "rm unlink shred truncate") {
			w.keepHistory(sh, files...)
		}
	case wr.targets == afterFirst:
		named := o.has("--reference") || name == "sed" && o.has(wr.valued) || name == "chmod" && o.has("-r -w -x")
		if !named && len(files) > 0 {
			files = files[1:]
		}
		w.change(sh, true, files...)
	case wr.targets == lastOperand && len(files) > 0:
		if len(outputs) == 0 && len(files) == 1 {
			outputs = []string{"."}
		} else if len(outputs) == 0 {
			files, outputs = files[:len(files)-1], files[len(files)-1:]
		}
		w.transfer(sh, name, o, files, outputs[0])
	}
}

// withoutSuffix drops the backup suffix of sed's -i, which BSD's takes as a word of its own.
func withoutSuffix(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-i") })
	if i < 0 {
		return args
	}
	rest := args[i+1:]
	if args[i] == "-i" && len(rest) > 0 && (rest[0] == "" || rest[0] == filepath.Ext(rest[0])) {
		rest = rest[1:]
	}
	return slices.Concat(args[:i], []string{"-i"}, rest)
}

// transfer checks a copy, move or link of sources to a file or into a folder.
func (w *walk) transfer(sh *shell, name string, o options, sources []string, to string) {
	linking := name == "ln" && o.has("-s --symbolic")
	if name == "mv" || name == "ln" && !linking || o.has("--remove-source-files") {
		w.change(sh, false, sources...)
		w.keepHistory(sh, sources...)
	}
	follow := name != "mv" && name != "ln"
	prunes := name == "rsync" && o.has("--delete --delete-before --delete-during --delete-after --delete-delay") &&
		!o.has("-n --dry-run") && !mentionsGit(o.values("-f --exclude --filter"))
	for _, dest := range w.places(sh, to) {
		isDir := osutil.IsDir(w.resolve(dest)) && !o.has("-T --no-target-directory") && (name != "ln" || !o.has("-n --no-dereference"))
		for _, source := range sources {
			file := dest
			if isDir {
				file = join(dest, filepath.Base(source))
			}
			w.fail(w.write(file, follow))
			if prunes && strings.HasSuffix(strings.TrimSuffix(source, "."), "/") {
				w.keepHistory(sh, dest)
			}
			w.made = append(w.made, w.entry(file))
			if linking && !strings.HasPrefix(source, unknown) {
				w.links[w.entry(file)] = source
			}
		}
	}
}

func (w *walk) tar(sh *shell, args []string) {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args = append([]string{"-" + args[0]}, args[1:]...)
	}
	switch o := parseOptions(args, "-f -C --file --directory", false); {
	case o.has("-x --extract --get") && !o.has("-O --to-stdout"):
		w.change(sh, true, append(o.values("-C --directory"), ".")...)
	case o.has("-c -r -u --create --append --update"):
		w.change(sh, true, slices.DeleteFunc(o.values("-f --file"), func(file string) bool { return file == "-" })...)
	}
}

// places lists the absolute paths that a word may name: from each folder that
// the shell may be in, as it is written and as a pattern.
func (w *walk) places(sh *shell, word string) (paths []string) {
	if strings.HasPrefix(word, unknown) {
		if w.ReadOnly {
			w.fail(errReadOnly)
		}
		w.deny("the path %s is known only at run time, so it may be outside the task's folder; spell it out, or start it with ./", word)
		return nil
	}
	for _, dir := range sh.dirs {
		path := join(dir, word)
		paths = append(paths, path)
		if strings.ContainsAny(word, "*?[") && w.holds(w.entry(path)) {
			paths = append(paths, w.glob(dir, word)...)
		}
		if !w.spend() {
			return nil
		}
	}
	return paths
}

// glob lists what a shell in dir makes of a pattern.
func (w *walk) glob(dir, word string) (paths []string) {
	config := &expand.Config{
		Env: expand.ListEnviron("PWD=" + w.resolve(dir)), ReadDir2: os.ReadDir, DotGlob: w.dotGlob, NullGlob: true,
	}
	text := &syntax.Lit{Value: strings.ReplaceAll(filepath.ToSlash(word), "{", `\{`)} // braces are expanded already
	matches, _ := expand.Fields(config, &syntax.Word{Parts: []syntax.WordPart{text}}) // a malformed one is a plain name
	isHidden := func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }
	for _, match := range matches {
		if w.dotGlob || isHidden(word) || !isHidden(match) { // expand lets ? match a leading dot
			paths = append(paths, join(dir, match))
		}
	}
	return paths
}

// change checks that the words may be written, through a final symlink if follow is set.
func (w *walk) change(sh *shell, follow bool, words ...string) {
	for _, word := range words {
		for _, path := range w.places(sh, word) {
			w.fail(w.write(path, follow))
			w.made = append(w.made, w.entry(path))
		}
	}
}

// remove checks a recursive removal, which even a wide scope does not allow of root or home.
func (w *walk) remove(sh *shell, words ...string) {
	for _, word := range words {
		for _, path := range w.places(sh, word) {
			top := w.entry(path)
			for strings.Trim(filepath.Base(top), ".*") == "" && filepath.Dir(top) != top {
				top = filepath.Dir(top)
			}
			if filepath.Dir(top) == top || w.home != "" && within(top, w.resolve(w.home)) {
				w.deny("recursive removal of the root or home folder is denied")
			}
			w.fail(w.write(path, false))
		}
	}
	w.keepHistory(sh, words...)
}

func (w *walk) cd(sh *shell, name string, args []string) {
	var to []string
	switch {
	case name == "popd" && len(sh.pushed) > 0:
		to, sh.pushed = sh.pushed[len(sh.pushed)-1], sh.pushed[:len(sh.pushed)-1]
	case name == "popd", name == "pushd" && len(args) == 0:
		return
	case len(args) == 0:
		to = w.places(sh, environ{w: w, sh: sh}.Get("HOME").Str)
	case args[0] == "-" && sh.last != nil:
		to = sh.last
	case args[0] == "-":
		w.places(sh, unknown)
	default:
		to = w.places(sh, args[0])
	}
	if name == "pushd" {
		sh.pushed = append(sh.pushed, sh.dirs)
	}
	var dirs []string
	for _, dir := range to {
		dir = filepath.Clean(dir) // cd takes .. off the path as it was typed
		resolved := w.resolve(dir)
		w.fail(w.confine("cd to", resolved))
		_, err := os.Stat(resolved)
		matched := len(to) > len(sh.dirs) || strings.Contains(dir, unknown)
		if err != nil && !matched && !slices.ContainsFunc(w.made, func(made string) bool { return within(resolved, made) }) {
			sh.behind = union(sh.behind, sh.dirs)
		}
		dirs = append(dirs, dir)
	}
	if len(dirs) > 0 {
		sh.last, sh.dirs = sh.dirs, union(dirs, nil)
	}
}
