package statedb

import (
	"encoding/json"
	"testing"
)

func TestEachRenamedLoginOfAnAccountGetsItsOwnToken(t *testing.T) {
	var today Logins
	if err := json.Unmarshal([]byte(`{"new:a":{"accountId":"team","refresh":"a2"},"new:b":{"accountId":"team","refresh":"b2"}}`), &today); err != nil {
		t.Fatal(err)
	}
	const older = `{"profiles":{"old:a":{"accountId":"team","refresh":"a1"},"old:b":{"accountId":"team","refresh":"b1"}}}`
	const want = `{"profiles":{"old:a":{"accountId":"team","refresh":"a2"},"old:b":{"accountId":"team","refresh":"b2"}}}`
	if got := string(Carry{Own: today}.Into([]byte(older))); got != want {
		t.Errorf("got %s", got)
	}
}
