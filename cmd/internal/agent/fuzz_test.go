package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// Invariant 7: no output of any agent crashes its decoder, or leaves the package
// over its limit or with a part of a secret. Each § becomes padding and a secret.
func FuzzStream(f *testing.F) {
	names := append(Names(), Embedded, "acp")
	marked := strings.NewReplacer(`"All done."`, `"§"`, `"message":"`, `"message":"§`, `"command":"`, `"command":"§`)
	for i, name := range Names() {
		for j, path := range must(filepath.Glob(filepath.Join("testdata", string(name), "*.jsonl"))) {
			f.Add(uint8(i), marked.Replace(string(must(os.ReadFile(path)))), uint16(MaxText/2-3*j))
		}
	}
	f.Add(uint8(4), `{"kind":"tool-start","tool":"§","call":"§","text":"§"}`+"\n"+`{"kind":"end","text":"§"}`, uint16(50))
	f.Add(uint8(4), `{"kind":"§"}`, uint16(50))
	f.Add(uint8(4), `{"kind":"failure","class":"§"}`, uint16(50))
	f.Add(uint8(5), `{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"§"}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call","toolCallId":"1","title":"§","kind":"execute","rawInput":{"command":"§"}}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"tool_call_update","toolCallId":"1","status":"failed","content":[{"content":{"text":"§"}}]}}}
{"method":"session/update","params":{"update":{"sessionUpdate":"usage_update","cost":{"amount":1,"currency":"USD"}}}}`, uint16(1000))

	secret := "gh" + "p_" + strings.Repeat("Zq7x", 9)
	f.Fuzz(func(t *testing.T, agent uint8, output string, pad uint16) {
		var all bytes.Buffer
		turn := turnOf(names[int(agent)%len(names)])
		turn.Log, turn.OnEvent = &all, func(e Event) {
			if len(e.Text) > MaxText && e.Kind != KindEnd || len(e.Text) > maxReply || len(e.Tool) > MaxName || len(e.Call) > MaxName {
				t.Errorf("over its limit: %+v", e)
			}
			fmt.Fprintln(&all, e)
		}
		out := streamOf(turn)
		padding := strings.Repeat(".", int(pad%5000))
		must(io.WriteString(io.MultiWriter(out.stdout(), out.stderr()), strings.Replace(output, "§", "- "+padding+" "+secret+" "+padding, 8)))
		r := out.finish(keeper.Result{}, nil)
		if _, err := json.Marshal(r); err != nil || r.Outcome == "" {
			t.Errorf("%+v cannot be stored: %v", r, err)
		}
		fmt.Fprintln(&all, r, r.Summary())
		if strings.Contains(all.String(), "Zq7x") && !strings.Contains(output, "Zq") {
			t.Errorf("a secret is in %s", &all)
		}
	})
}

// streamOf returns the stream of a turn that has its prompt.
func streamOf(turn Turn) *Stream {
	spec, out, err := turn.prepare()
	must(0, err)
	if client := out.launch.Client; client != nil {
		client.Begin(out)
		requests := json.NewDecoder(spec.Stdin)
		var request struct{ ID json.RawMessage }
		for _, result := range []string{`{"protocolVersion":1}`, `{"sessionId":"s1"}`} {
			must(0, requests.Decode(&request))
			must(fmt.Fprintf(spec.Stdout, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.ID, result))
		}
		must(0, requests.Decode(&request)) // the prompt
	}
	return out
}
