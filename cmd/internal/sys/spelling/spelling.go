// Package spelling measures how far a typed word is from a known one.
package spelling

import "strings"

// Distance counts the letters that must be added, dropped, changed or swapped with the next, whatever their case.
func Distance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1])
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}

// IsTypo reports whether typed is word, give or take one slip, or two in a long word.
func IsTypo(typed, word string) bool {
	slips := 1 + min(len(word)/7, 1)
	return max(len(typed)-len(word), len(word)-len(typed)) <= slips && Distance(typed, word) <= slips
}
