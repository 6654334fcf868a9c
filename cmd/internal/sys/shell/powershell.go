package shell

import (
	"fmt"
	"strings"
)

// PowerShell is the command for Windows PowerShell 5.1 and later, on one line.
// It leaves the session's variables and encoding as they were.
//
// Version 5.1 cannot pass a program an empty argument or a double quote, which
// no Windows path holds.
func (c Command) PowerShell() string {
	run := "& " + literals(c.Argv...)
	var save, set, restore []string
	for i, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		save = append(save, fmt.Sprintf("$old%d = ${env:%s}", i, name))
		set = append(set, fmt.Sprintf("${env:%s} = %s", name, literals(value)))
		restore = append(restore, fmt.Sprintf("${env:%s} = $old%d", name, i))
	}
	if c.Stdin != "" {
		// Global, because a .ps1 shim pipes its input on from a scope of its own.
		save = append(save, "$oldEncoding = $global:OutputEncoding")
		set = append(set, "$global:OutputEncoding = [Text.UTF8Encoding]::new($false)")
		restore = append(restore, "$global:OutputEncoding = $oldEncoding")
		run = "Get-Content -Raw -Encoding UTF8 -ErrorAction Stop -LiteralPath " + literals(c.Stdin) + " | " + run
	}
	if len(set) == 0 {
		return run
	}
	return fmt.Sprintf("& { %s; try { %s; %s } finally { %s } }",
		strings.Join(save, "; "), strings.Join(set, "; "), run, strings.Join(restore, "; "))
}

// PowerShell takes the curly single quotes for the straight one.
var quoteEscapes = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛")

func literals(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + quoteEscapes.Replace(word) + "'"
	}
	return strings.Join(quoted, " ")
}
