package osutil

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter is how long an HTTP answer asks its client to wait, or 0.
func RetryAfter(h http.Header) time.Duration {
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	seconds, _ := strconv.ParseUint(h.Get("Retry-After"), 10, 32) // too large a number gives the largest
	return time.Duration(seconds) * time.Second
}
