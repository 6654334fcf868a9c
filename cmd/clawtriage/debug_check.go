package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

func (a *app) debugCheck(ctx context.Context, h *home.Home, _ []string) error {
	faults := map[string]error{"claims": h.Claims.Check(ctx)}
	for name, q := range queues(h) {
		faults[name] = q.Check()
	}
	result := struct {
		OK       bool     `json:"ok"`
		Problems []string `json:"problems"`
	}{Problems: []string{}}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if err := faults[name]; err != nil {
			rows = append(rows, []string{name, "problem", err.Error()})
			result.Problems = append(result.Problems, err.Error())
		} else {
			rows = append(rows, []string{name, "ok"})
		}
	}
	result.OK = len(result.Problems) == 0
	if a.json {
		a.screen.JSON(result)
	} else {
		a.screen.Table(rows)
	}
	if !result.OK {
		return errors.New("the check found a problem")
	}
	return nil
}
