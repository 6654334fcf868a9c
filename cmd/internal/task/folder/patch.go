package folder

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Patch words a change of text as git diff does, so that git apply takes it. It is "" if git would see no change.
func Patch(name string, d Diff) string {
	if d.Kind == Changed && d.ModeBefore.Type() != d.ModeAfter.Type() {
		gone, made := d, d
		gone.Kind, gone.After, made.Kind, made.Before = Deleted, "", Added, ""
		return Patch(name, gone) + Patch(name, made)
	}
	from, to := gitQuote("a/"+name), gitQuote("b/"+name)
	title, modes := "diff --git "+from+" "+to+"\n", ""
	switch was, is := gitMode(d.ModeBefore), gitMode(d.ModeAfter); {
	case d.Kind == Added:
		from, modes = "/dev/null", "new file mode "+is+"\n"
	case d.Kind == Deleted:
		to, modes = "/dev/null", "deleted file mode "+was+"\n"
	case was != is:
		modes = "old mode " + was + "\nnew mode " + is + "\n"
	case d.Before == d.After:
		return ""
	}
	return title + modes + udiff.Unified(from, to, d.Before, d.After)
}

func gitMode(mode fs.FileMode) string {
	switch {
	case !mode.IsRegular():
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// gitQuote quotes a name that would otherwise break a patch's header.
func gitQuote(name string) string {
	var escaped []byte
	for _, c := range []byte(name) {
		if c < ' ' || c == '"' || c == '\\' || c == 0x7f {
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	if len(escaped) == len(name) {
		return name
	}
	return `"` + string(escaped) + `"`
}

// CountLines counts the lines that a patch adds and removes.
func CountLines(patch string) (added, removed int) {
	inHunk := false
	for line := range strings.Lines(patch) {
		switch {
		case line[0] == '@', line[0] == 'd': // "@@" or "diff --git"
			inHunk = line[0] == '@'
		case inHunk && line[0] == '+':
			added++
		case inHunk && line[0] == '-':
			removed++
		}
	}
	return added, removed
}
