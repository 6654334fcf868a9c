package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

func codexSays(text string) string {
	return `{"type":"item.completed","item":{"type":"agent_message","text":` + string(must(json.Marshal(text))) + "}}\n"
}

const codexEnds = `{"type":"turn.completed"}` + "\n"

func TestNothingLeavesUnredacted(t *testing.T) {
	body := strings.Repeat("Zq7x", 9)
	token := "gh" + "p_" + body
	pem := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(body+body[:28]+"\n", 30) + "-----END " + "PRIVATE KEY-----\n"
	straddle := func(limit int) string { return strings.Repeat("a ", limit/2-10) + token }

	var all bytes.Buffer
	turn := turnOf(Codex)
	turn.Log = &all
	turn.OnEvent = func(e Event) { must(fmt.Fprintln(&all, e)) }
	stdout := pem + codexSays(straddle(MaxText)) + codexSays("gh\x1b[0mp_"+body) +
		`{"type":"item.completed","item":{"id":"` + token + `","type":"command_execution","command":"use ` + token + `","status":"declined"}}` + "\n" +
		`{"type":"error","message":"bad key ` + token + `"}` + "\n" + codexSays(straddle(maxReply)) + codexEnds
	r := replay(turn, stdout, token+strings.Repeat(" a", maxEvidence/2-10), keeper.Result{})
	if r.Outcome != Denied || !r.Replied || len(r.Reply) > maxReply {
		t.Fatalf("outcome %s, reply of %d bytes", r.Outcome, len(r.Reply))
	}
	must(fmt.Fprintln(&all, r, r.Summary()))
	if i := strings.Index(all.String(), "Zq7x"); i >= 0 {
		t.Errorf("leaked after %q", all.String()[max(0, i-80):i])
	}
}

func TestMemoryStaysBounded(t *testing.T) {
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	spec, out, err := turnOf(Codex).prepare()
	must(0, err)
	oneLine, manyLines := bytes.Repeat([]byte("x"), 1<<20), bytes.Repeat([]byte(strings.Repeat("noise ", 170)+"\n"), 1024)
	before := heap()
	for _, chunk := range [][]byte{manyLines, oneLine} {
		for range 64 {
			must(spec.Stdout.Write(chunk))
			must(spec.Stderr.Write(chunk))
		}
	}
	if grown := heap() - before; grown > 2*wire.MaxLine {
		t.Errorf("256 MiB of output left %d MiB in memory", grown>>20)
	}
	must(io.WriteString(spec.Stdout, "\n"+codexSays("Done.")+codexEnds))
	r := out.finish(keeper.Result{}, nil)
	if r.Reply != "Done." || !slices.Contains(r.Evidence, "output lines over 8 MiB were not read: 1") {
		t.Errorf("after the flood: %+v", r)
	}
}

func TestAFullLogKeepsTheEnding(t *testing.T) {
	var log bytes.Buffer
	turn := turnOf(Codex)
	turn.Log = &log
	const sent = 700
	replay(turn, strings.Repeat(codexSays(strings.Repeat(".", MaxText)), sent)+codexSays("Done.")+codexEnds, "", keeper.Result{})
	if log.Len() > maxLog+2*MaxText {
		t.Errorf("the log has %d bytes", log.Len())
	}
	var events []Event
	for line := range bytes.Lines(log.Bytes()) {
		var e struct {
			Version int
			Event
		}
		if err := json.Unmarshal(line, &e); err != nil || e.Version != logVersion || e.Time.IsZero() {
			t.Fatalf("line %q: %v", line, err)
		}
		events = append(events, e.Event)
	}
	kept := len(events) - 2
	omitted := sent + 2 - kept // the last message and the usage went too
	if notice, end := events[kept], events[kept+1]; !strings.Contains(notice.Text, fmt.Sprintf(" %d events", omitted)) || end.Kind != KindEnd || end.Text != "Done." {
		t.Errorf("the log ends with %+v and %+v, want %d omitted", notice, end, omitted)
	}
}

func TestABrokenLogDoesNotFailTheTurn(t *testing.T) {
	closed := must(os.CreateTemp(t.TempDir(), "log"))
	must(0, closed.Close())
	turn := turnOf(Pi)
	turn.Log = closed
	r := replay(turn, capture(Pi, "tool"), "", keeper.Result{})
	if r.Outcome != Replied || !strings.Contains(r.Evidence[len(r.Evidence)-1], "log is incomplete") {
		t.Errorf("got %+v", r)
	}
}
