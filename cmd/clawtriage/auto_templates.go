package main

import (
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
)

func (c call) listTemplates() error {
	templates, err := taskflags.Templates(c.home)
	rows := [][]string{{"NAME", "DESCRIPTION"}}
	for i := range templates {
		t := &templates[i]
		t.Description, t.GoalTemplate = c.in.Redact(t.Description), c.in.Redact(t.GoalTemplate)
		rows = append(rows, []string{t.Name, t.Description})
	}
	c.screen.JSON(map[string][]taskflags.Template{"templates": display.List(templates)})
	if len(templates) > 0 {
		c.screen.Table(rows)
	} else if err == nil {
		c.screen.Say("No templates. Save one as NAME.yaml in %s.", taskflags.TemplateDir(c.home))
	}
	return err
}
