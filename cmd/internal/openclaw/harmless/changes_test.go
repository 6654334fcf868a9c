package harmless

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestConfigChanges(t *testing.T) {
	for _, c := range [][3]string{
		{`{gateway: {port: 1, bind: "lan"}, old: true}`, `{gateway: {port: 2, mode: "local", bind: "lan"}}`,
			"added gateway.mode (now local); changed gateway.port (was 1) (now 2); removed old (was true)"},
		{`{}`, `{mcp: {servers: {db: {args: ["x"], env: {MODE: "x"}, headers: {port: 1}, url: "https://x.example"}}}}`,
			"added mcp.servers.db.args; added mcp.servers.db.env.MODE; added mcp.servers.db.headers.port; added mcp.servers.db.url"},
		{`{otp: 1, auth: "x", code: "x", id: "1234", token: {max: 1}}`, `{}`,
			"removed auth; removed code; removed id; removed otp; removed token.max"},
		{`{p: {config: {mode: "x", on: false}}}`, `{p: {config: {mode: "y", on: true}}}`,
			"changed p.config.mode; changed p.config.on (was false) (now true)"},
		{`{}`, `{groups: {family: 1}, m: {"a@b.example": {}, C0123ABCD: 1}, tokens: {letters: 1}}`,
			"added groups.[entry 1]; added m.[entry 1]; added m.[entry 2]; added tokens.[entry 1]"},
		{`{list: [{id: "main", prompt: "x"}]}`, `{list: [{id: "main", prompt: "y"}, {id: "work"}]}`,
			"changed list[0].prompt; added list[1].id (now work)"},
		{`{a: {b: "x"}, tools: {deny: ["exec"]}}`, `{a: "x", tools: {deny: []}}`, "changed a; changed tools.deny (was [exec]) (now [])"},
		{`{a: NaN} // x`, `{a: NaN} // y`, ""},
		{`{a: x y}`, `{a: 1}`, "the config could not be parsed before, and can be now"},
		{`{a: 1}`, `{a: x y}`, "the config can no longer be parsed"},
	} {
		dir := t.TempDir()
		in, err := openclaw.Select(openclaw.Selector{StateDir: dir}, osutil.Env{"HOME=" + dir})
		if err != nil {
			t.Fatal(err)
		}
		copyPath := filepath.Join(dir, "copy")
		for path, text := range map[string]string{copyPath: c[0], in.ConfigPath: c[1]} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := strings.Join(ConfigChanges(in, copyPath), "; "); got != c[2] {
			t.Errorf("%s to %s\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}
