package main

import (
	"context"
	"errors"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
)

func (a *app) debugCheck(ctx context.Context, h *home.Home, _ []string) error {
	in, err := openclaw.Select(a.selection(h), a.env)
	if err != nil {
		return err
	}
	result := struct {
		OK       bool     `json:"ok"`
		Problems []string `json:"problems"`
	}{Problems: []string{}}
	var rows [][]string
	for _, part := range setup.CheckHome(ctx, setup.Target{Home: h, In: in}) {
		if part.Fault == nil {
			rows = append(rows, []string{part.Name, "ok"})
			continue
		}
		problem := part.Fault.Error()
		if part.Fix != "" {
			problem += "; " + part.Fix
		}
		rows = append(rows, []string{part.Name, "problem", problem})
		result.Problems = append(result.Problems, problem)
	}
	result.OK = len(result.Problems) == 0
	a.screen.JSON(result)
	a.screen.Table(rows)
	if !result.OK {
		return errors.New("the check found a problem")
	}
	return nil
}
