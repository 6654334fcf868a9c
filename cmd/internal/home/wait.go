package home

import "time"

// WaitOver reports whether a wait has ended. It also has once the clock stands
// further before the wait's start than the wait is long, so a clock that was
// set back can double a wait, and no more.
func WaitOver(from, until, now time.Time) bool {
	return !now.Before(until) || now.Before(from.Add(-until.Sub(from)))
}
