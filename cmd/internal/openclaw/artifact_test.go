package openclaw

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func summary(f Failure) string {
	var steps []string
	for _, s := range f.FailedSteps() {
		steps = append(steps, s.Name+": "+s.Ending())
	}
	return fmt.Sprintf("%.8s|%s|%s|%s", f.Result.RunID, f.Result.Reason, f.Result.Before, strings.Join(steps, "; "))
}

func TestParseFailure(t *testing.T) {
	for text, want := range map[string]string{
		testdata(t, "artifact-9.6.json"):       "863b12b9|rollback-state-unverified|2026.9.6|openclaw doctor: exit 1; package-backup-retention: exit 1; gateway recovery verification: exit 1",
		testdata(t, "artifact-9.6-first.json"): "bf1ddf65|invalid-config|unknown|invalid-config: exit 1",
		testdata(t, "artifact-9.5.json"):       "7598969b|global-install-failed|2026.9.5|global update: exit 1; global update (omit optional): exit 1",
		testdata(t, "artifact-no-state.json"):  "|target-metadata-preflight|unknown|target-metadata-preflight: exit 1",
		// Releases 9.1 to 9.4 have no run id and no facts.
		`{"result":{"status":"skipped","mode":"git","reason":"dirty","before":{"sha":"abc"},"steps":[]}}`: "|dirty|abc|",
		`{"error":"boom","omittedDetails":2}`: "||unknown|",
		`{"new":1,"result":{"status":"error","mode":"yarn","reason":"new","before":"2027.1.1","steps":[
			{"name":"ok","exitCode":0},{"name":"advice","exitCode":1,"advisory":{"kind":"k"}},
			{"name":"slow","exitCode":null,"termination":"timeout","killed":true}]}}`: "|new|unknown|slow: no exit code, timeout, killed",
	} {
		f, err := ParseFailure([]byte(text))
		fault(t, text, err, "")
		equal(t, "summary", summary(f), want)
		equal(t, "kind", f.Kind, UpdateFailure)
	}
}

func TestParseFailureNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		`<html>`:                        "invalid JSON",
		`{"error":"a"}{"error":"b"}`:    "more text follows",
		`[]`:                            "array, not an object",
		`null`:                          "neither",
		`{"error":" "}`:                 "neither",
		`{"error":{}}`:                  `"error" cannot be a JSON object`,
		`{"result":{"steps":1}}`:        `"result.steps" cannot be a JSON number`,
		`{"result":{"status":"error"}}`: `"result.mode" is missing`,
		`{"result":{"status":"error","mode":"npm"}}`:                 `"result.steps" is missing`,
		`{"result":{"status":"ok","mode":"npm","steps":[]}}`:         `status is "ok"`,
		`{"result":{"status":"skipped","reason":"already-current"}}`: "not a failure:",
	} {
		_, err := ParseFailure([]byte(text))
		fault(t, text, err, want)
	}
	whole := strings.TrimSpace(testdata(t, "artifact-9.6.json"))
	for n := range len(whole) {
		if _, err := ParseFailure([]byte(whole[:n])); !errors.Is(err, ErrIncomplete) {
			t.Fatalf("the first %d bytes: %v", n, err)
		}
	}
}

func TestRefusal(t *testing.T) {
	for result, want := range map[string]string{
		`"reason":"database-schema-preflight"`:                                                      "",
		`"reason":"managed-service-preflight"`:                                                      "the updater refused on grounds of ownership",
		`"recovery":{"serviceRestartSafe":true,"packageRollbackVerified":true,"service":"healthy"}`: "the updater rolled back and verified the old version",
		`"recovery":{"serviceRestartSafe":true,"service":"healthy"}`:                                "",
		`"steps":[{"signal":"SIGINT"}]`:                                                             "the update was cancelled",
		`"steps":[{"signal":"SIGTERM","termination":"timeout"}]`:                                    "",
		`"steps":[{"stderrTail":"uses a newer schema version 19"}]`:                                 "the updater refused on grounds of the state's schema",
	} {
		f, err := ParseFailure([]byte(`{"error":"x","result":{` + result + `}}`))
		must(t, err)
		equal(t, result, f.Refusal(), want)
	}
}

func TestRewriteReachesNestedText(t *testing.T) {
	f, err := ParseFailure([]byte(`{"error":"old","result":{"recovery":{"reason":"old"},"steps":[{"failureFacts":[{"message":"old"}]}],
		"postUpdate":{"plugins":{"sync":{"errors":["old"]}}}}}`))
	must(t, err)
	f.Rewrite(strings.NewReplacer("old", "new").Replace)
	equal(t, "text", f.Text(), "update\nnew\nnew\nnew\nnew\n")
}
