package main

import (
	"errors"

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
)

func (c call) debugCheck() error {
	result := struct {
		OK       bool     `json:"ok"`
		Problems []string `json:"problems"`
	}{Problems: []string{}}
	var rows [][]string
	for _, part := range setup.CheckHome(c.cmd.Context(), setup.Target{Home: c.home, In: c.in}) {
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
	c.screen.JSON(result)
	c.screen.Table(rows)
	if !result.OK {
		return errors.New("the check found a problem")
	}
	return nil
}
