package guard

import (
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A language is an interpreter that takes its program as an argument or on stdin.
type language struct {
	code      string // its flags whose value is a program
	valued    string // its other flags that take a value
	shellsOut *lazyregexp.Regexp
}

var (
	python = language{"-c", "-m -W -X", lazyregexp.MustCompile(
		`\b(subprocess|popen\d?|posix_spawnp?|pexpect|create_subprocess_\w+)\b|` +
			`\b(os|pty)\s*\.\s*(system|exec[lv]\w*|spawn\w*)\b|` +
			`from\s+os\s+import[^\n;]*(\bsystem\b|\*)|\bsystem\s*\(\s*[^)\s]`)}
	node = language{"-e --eval --print", "-r --require --import", lazyregexp.MustCompile(
		`child_process|\b(execSync|spawnSync|execFileSync|execa|shelljs)\b|\bBun\.(spawn|\$)|\bDeno\.(run|Command)\b`)}
	awk = language{"-e --source", "-F -v -f -i", lazyregexp.MustCompile(
		`\bsystem\s*\(|[^|]\|&?\s*getline\b|\bprintf?\b("[^"]*"|[^;}"|])*\|&?\s*"`)}

	languages = map[string]language{
		"python": python, "pypy": python, "py": python, "node": node, "nodejs": node, "bun": node, "deno": node, "tsx": node,
		"awk": awk, "gawk": awk, "mawk": awk,
		"perl": {"-e -E", "-I -M -m", lazyregexp.MustCompile("(^|[;{(=\\s])(system|exec|readpipe)\\s*[(\"'$@q]|\\bqx\\s*\\W|" +
			"(^|[;{(=\\s])`[^`]+`|IPC::|\\bopen\\b[^;]*([\"']\\s*-?\\||\\|\\s*[\"'])")},
		"ruby": {"-e", "-I -r", lazyregexp.MustCompile(
			"(^|[;{(=.\\s])(system|exec|spawn)\\s*[(\"'%]|`[^`]+`|%x\\W|\\b(popen|Open3)\\b")},
		"php": {"-r", "-d", lazyregexp.MustCompile("\\b(system|exec|shell_exec|passthru|popen|proc_open|pcntl_exec)\\s*\\(|`[^`]+`")},
		"lua": {"-e", "-l", lazyregexp.MustCompile(`\bos\.execute\b|\bio\.popen\b`)},
	}
)

var (
	pythonText    = lazyregexp.MustCompile(`\w*("""(?s:.*?)"""|'{3}(?s:.*?)'{3}|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*')|#.*`)
	pythonDynamic = lazyregexp.MustCompile(`\b(exec|eval|getattr|__import__|import_module)\s*\(`)
)

// running is a program without the strings and comments that are only data, as
// in a Python script that edits a source file.
func (l language) running(code string) string {
	if l != python {
		return code
	}
	bare := pythonText.ReplaceAllStringFunc(code, func(text string) string {
		if i := strings.IndexAny(text, `"'#`); strings.ContainsAny(text[:i], "fF") { // an f-string holds code
			return text
		}
		return `""`
	})
	if pythonDynamic.MatchString(bare) {
		return code
	}
	return bare
}

func (w *walk) interpret(sh *shell, name string, l language, args []string, in string) {
	o := parseOptions(args, l.code+" "+l.valued, true)
	code, files := o.values(l.code), o.operands
	switch {
	case len(code) > 0:
	case l == awk && !o.has("-f") && len(files) > 0, l == node && o.has("-p") && len(files) > 0:
		code, files = files[:1], files[1:]
	case name == "deno" && len(files) > 1 && files[0] == "eval":
		code = files[1:]
	case l == awk, l == python && o.has("-m"):
	case len(files) > 0:
		w.noteScript(sh, files[0])
		code = []string{w.contents(files[0], in)}
	default:
		code = []string{in}
	}
	switch text := strings.Join(code, "\n"); {
	case strings.Contains(text, fetched):
		w.deny(deniedFetched)
	case l.shellsOut.MatchString(l.running(text)):
		w.deny("a %s one-liner that starts other commands is denied; run the command itself", name)
	case (l == awk || among(name, "perl ruby")) && o.has("-i"):
		w.change(sh, true, files...)
	}
}
