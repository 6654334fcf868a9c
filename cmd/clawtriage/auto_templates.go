package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) listTemplates(_ *cobra.Command, r *runner.Runner, _ []string) error {
	templates, err := taskflags.Templates(r.Home)
	rows := [][]string{{"NAME", "DESCRIPTION"}}
	for i := range templates {
		t := &templates[i]
		t.Description, t.GoalTemplate = r.In.Redact(t.Description), r.In.Redact(t.GoalTemplate)
		rows = append(rows, []string{t.Name, t.Description})
	}
	switch {
	case a.json:
		a.screen.JSON(map[string][]taskflags.Template{"templates": display.List(templates)})
	case len(templates) > 0:
		a.screen.Table(rows)
	case err == nil:
		a.screen.Say("No templates. Save one as NAME.yaml in %s.", taskflags.TemplateDir(r.Home))
	}
	return err
}
