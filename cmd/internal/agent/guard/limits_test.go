package guard

import (
	"strings"
	"testing"
)

// Whatever comes first, the walk must come back and must not let the last command through.
func TestAwkwardScripts(t *testing.T) {
	t.Parallel()
	p := newPolicy(t)
	for _, script := range []string{
		"echo {1..999999999999}", "echo " + strings.Repeat("{a,b}", 40), "echo $((1/0)) $((2**-1)) $((1<<-1))", "x=x; echo $((x))",
		`echo ${x@Q} ${x@P} ${x@A} ${!x} ${!x*} ${#x[@]} ${x: -9:-9} ${@:9} ${x[-9]} ${x//[/} ${x:?} ${9:=a}`, "a=(); echo ${a[-1]} ${!a[@]}", "echo @(a|b) ~nobody/x",
		"printf '%9999999999d' 1", "printf %", "declare -A m=([a]=b); m[c]=d; let i++", "for ((;;)); do :; done", "select x in a; do :; done", "coproc ls", "cat <<E\nE",
		"find -exec", "xargs -I", "git -C", "tar", "cp a", "timeout", "env -", "popd; shift; shift; cd -", "echo " + strings.Repeat("$(", 20000) + strings.Repeat(")", 20000),
	} {
		if p.Decide(Call{Kind: Shell, Command: script + "\nsudo id"}, plain).Allow {
			t.Errorf("%.80s hid a denied command", script)
		}
	}
}
