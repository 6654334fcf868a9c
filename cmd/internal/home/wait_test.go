package home

import (
	"testing"
	"time"
)

func TestOver(t *testing.T) {
	from := time.Now().UTC()
	for minutes, want := range map[int]bool{-11: true, -9: false, 0: false, 9: false, 10: true} {
		if got := WaitOver(from, from.Add(10*time.Minute), from.Add(time.Duration(minutes)*time.Minute)); got != want {
			t.Errorf("%d minutes into a wait of 10: got %v", minutes, got)
		}
	}
	if !WaitOver(from, time.Time{}, from) {
		t.Error("no wait is not over")
	}
}
