package incident

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/redact"
)

// A line is our own label and an untrusted value. One with no value is left out.
type line struct{ label, value string }

const (
	fenceOpen  = "```untrusted\n"
	fenceClose = "```\n"
)

// fence renders lines as a block of at most limit bytes that no value can
// leave: each is flattened to one line behind a label. The longest values are
// shortened first, so short facts always survive.
func fence(lines []line, limit int) string {
	room := limit - len(fenceOpen) - len(fenceClose)
	var kept []line
	var sizes []int
	for _, l := range lines {
		l.value = flatten(l.value)
		if overhead := len(l.label) + len(": \n"); l.value != "" && overhead <= room {
			room -= overhead
			kept, sizes = append(kept, l), append(sizes, len(l.value))
		}
	}
	slices.Sort(sizes)
	share := room
	for i, size := range sizes {
		share = room / (len(sizes) - i)
		if size > share {
			break
		}
		room -= size
	}

	var b strings.Builder
	b.WriteString(fenceOpen)
	for _, l := range kept {
		b.WriteString(l.label + ": " + redact.Clip(l.value, share) + "\n")
	}
	return b.String() + fenceClose
}

// flatten puts text on one line that cannot close a fence.
func flatten(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "```", "'''")), " ")
}
