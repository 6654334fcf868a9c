package cause

import (
	"slices"
	"strings"
	"sync"
)

// A sign is a phrase or code of the table, filed under its first bytes.
type sign struct {
	head, phrase string
	id           ID
}

// signs is built only for a text too long to be kept whole.
var signs = sync.OnceValue(func() *[hashes][]sign {
	var filed [hashes][]sign
	for _, r := range table {
		for _, phrase := range slices.Concat(r.says, r.codes, r.hints) {
			if head, _, _ := strings.Cut(phrase, "*"); len(head) >= 4 && !strings.HasSuffix(phrase, "*") {
				id := r.id
				if !slices.Contains(r.says, phrase) {
					id += "?"
				}
				filed[hash(head)] = append(filed[hash(head)], sign{head, phrase, id})
			}
		}
	}
	return &filed
})

// Sign says quickly whether a line may bear on a diagnosis. Lines of one kind point to the same cause with
// the same force, so a reader of a long log need keep only the last of each. There are few kinds.
func Sign(text string) (kind string, ok bool) {
	filed, folded := signs(), string(lower(text))
	for i := 0; i+4 <= len(folded); i++ {
		if i > 0 && isLetter(folded[i]) && isLetter(folded[i-1]) {
			continue
		}
		for _, s := range filed[hash(folded[i:])] {
			if strings.HasPrefix(folded[i:], s.head) && index(folded[i:], s.phrase) == 0 {
				kind = string(s.id)
				if !strings.HasSuffix(kind, "?") {
					return kind + loudness(folded), true
				}
			}
		}
	}
	return kind, kind != ""
}

// loudness keeps a warning from taking the place of an error.
func loudness(folded string) string {
	if find(folded[:min(len(folded), 100)], []string{"warn", "info", "debug"}) >= 0 {
		return " aside"
	}
	return ""
}
