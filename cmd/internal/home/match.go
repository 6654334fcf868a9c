package home

import (
	"fmt"
	"slices"
	"strings"
)

// matchID returns the one id that starts with what the user typed. what names the kind of id.
func matchID[ID ~string](what, typed string, ids []ID) (ID, error) {
	prefix := strings.ToLower(strings.TrimSpace(typed))
	var found []string
	for _, id := range ids {
		if strings.EqualFold(string(id), prefix) {
			return id, nil
		}
		if prefix != "" && strings.HasPrefix(strings.ToLower(string(id)), prefix) {
			found = append(found, string(id))
		}
	}
	switch len(found) {
	case 0:
		return "", fmt.Errorf("no %s has an id that starts with %q", what, typed)
	case 1:
		return ID(found[0]), nil
	}
	slices.Sort(found)
	return "", fmt.Errorf("%q fits %d ids, such as %s and %s", typed, len(found), found[0], found[1])
}
