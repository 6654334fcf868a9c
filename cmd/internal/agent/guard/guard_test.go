package guard

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestToolsAndPaths(t *testing.T) {
	t.Parallel()
	base := newPolicy(t)
	edit := func(paths ...string) Call { return Call{Tool: "Write", Kind: Edit, Paths: paths} }
	ls, fetch := Call{Tool: "exec", Kind: Shell, Command: "ls"}, Call{Tool: "WebFetch", Kind: Other}
	for i, c := range []struct {
		policy Policy
		call   Call
		allow  bool
	}{
		{call: Call{Kind: Read, Paths: []string{"/etc/hosts"}}, allow: true},
		{call: Call{Kind: Todo}, allow: true},
		{call: fetch},
		{call: Call{Tool: "new"}},
		{call: edit("a", "new/b", "inner/c", "../extra/d", filepath.Join(base.Dir, "e")), allow: true},
		{call: edit()},
		{call: edit("a", "out/b")},
		{call: edit("dangling")},
		{call: edit("~/a")},
		{call: Call{Kind: Edit, Paths: []string{"../a"}, Cwd: "sub"}, allow: true},
		{call: Call{Kind: Shell, Command: "ls", Cwd: "out"}},
		{Policy{AllowedTools: []string{}}, ls, false},
		{Policy{AllowedTools: []string{"Read"}}, ls, false},
		{Policy{AllowedTools: []string{"Bash"}}, ls, true},
		{Policy{AllowedTools: []string{"web*"}}, fetch, true},
		{Policy{Unsafe: true}, edit("out/b"), true},
		{Policy{Unsafe: true, DryRun: true}, Call{Kind: Read}, false},
		{Policy{Unsafe: true, ReadOnly: true}, edit("a"), false},
	} {
		c.policy.Dir, c.policy.Scope = base.Dir, base.Scope
		if d := c.policy.Decide(c.call, plain); d.Allow != c.allow {
			t.Errorf("case %d, %+v: %+v", i, c.call, d)
		}
	}
}

func TestAudit(t *testing.T) {
	t.Parallel()
	p := newPolicy(t)
	p.Audit = filepath.Join(t.TempDir(), "audit.jsonl")
	// A full log, whose last line a crash cut short.
	if err := os.WriteFile(p.Audit, []byte(`{"version":1,"tool":"`+strings.Repeat("x", maxAudit-4000)), 0o600); err != nil {
		t.Fatal(err)
	}
	secret := "sk-ant-api03-" + strings.Repeat("Zq7x", 12)
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() {
			p.Decide(Call{Kind: Shell, Command: "touch ../" + secret + strings.Repeat(" a", 5000)}, plain)
			p.Decide(Call{Kind: Read, Paths: []string{secret}}, plain)
		})
	}
	wg.Wait()
	entries, err := ReadAudit(p.Audit)
	if err != nil || len(entries) != 20 {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
	for _, e := range entries {
		if e.Allow != (e.Kind == Read) || len(e.Command) > maxCommand || strings.Contains(e.Command+e.Reason+strings.Join(e.Paths, ""), secret) {
			t.Errorf("%+v", e)
		}
	}
	if info, err := os.Stat(p.Audit); err != nil || info.Size() > maxAudit/2 {
		t.Errorf("the full log was not set aside: %v", err)
	}
	p.Audit = filepath.Join(p.Audit, "below-a-file")
	if d := p.Decide(Call{Kind: Read}, plain); d.Allow || !strings.Contains(d.Reason, "audit log") {
		t.Errorf("with no log: %+v", d)
	}
}
