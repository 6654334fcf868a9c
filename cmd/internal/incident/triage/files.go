package triage

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
	"github.com/clawtriage/clawtriage/queue"
)

// write saves one of the case's files, under a name that is no failure artifact's.
func (c *Case) write(kind, ext string, data []byte) (string, error) {
	path := filepath.Join(c.worker.View.In.SupportDir(), "clawtriage-"+kind+"-"+c.stamp+ext)
	if err := queue.WriteFile(path, data); err != nil {
		return "", err
	}
	return path, nil
}

func (c *Case) saveBundle(got collection) {
	err := got.Err
	if err == nil {
		c.BundlePath, err = c.write("diagnostics", ".zip", got.Zip)
	}
	if err != nil {
		c.BundleError = c.worker.View.In.Excerpt(err.Error(), 300)
	}
}

// save writes the failure and the prompt. The prompt stays in memory either way.
func (c *Case) save(ctx context.Context, noRestart bool) {
	warn := func(what string, err error) {
		if err != nil {
			c.say(event.Warning, what+" could not be saved: "+c.worker.View.In.Excerpt(err.Error(), 300))
		}
	}
	var err error
	if c.Failure != nil {
		c.FailurePath, err = c.write("failure", ".json", encodeFailure(*c.Failure))
		warn("the copy of the failure", err)
	}
	p := incident.Prompt{
		In: c.worker.View.In, Program: c.worker.View.Program, Failure: c.Failure, Diagnosis: c.Diagnosis, Report: c.Report,
		NoRestart: noRestart, Stopped: c.worker.View.Gateway(ctx).Stopped,
	}
	switch {
	case c.BundlePath != "":
		p.Notes = []string{"redacted diagnostics are in " + c.BundlePath}
	case c.BundleError != "":
		p.Notes = []string{"the diagnostics could not be exported: " + c.BundleError}
	}
	c.prompt = p.String()
	c.PromptPath, err = c.write("prompt", ".md", []byte(c.prompt))
	warn("the prompt", err)
}

// encodeFailure gives a record that --update-result accepts, whatever source the failure came from.
func encodeFailure(f openclaw.Failure) []byte {
	data, _ := json.Marshal(f) // plain data cannot fail
	if _, err := openclaw.ParseFailure(data); err != nil {
		f.Error = cmp.Or(f.Error, f.Result.Reason, "The update failed.")
		data, _ = json.Marshal(f)
	}
	return data
}

// Command hands the saved prompt to an agent. It is "" if the prompt was not saved.
func (c *Case) Command(name agent.Name) string {
	if c.PromptPath == "" {
		return ""
	}
	return agent.ManualCommand(name, c.worker.View.In.Selectors(), c.PromptPath).String()
}

// Commands are a Command for each of names, and then the one that starts the embedded agent.
func (c *Case) Commands(names []agent.Name) []string {
	commands := []string{}
	for _, name := range names {
		if command := c.Command(name); command != "" {
			commands = append(commands, command)
		}
	}
	run := slices.Concat(c.options.Self, []string{"triage", "--run"})
	if c.FailurePath != "" {
		run = append(run, "--update-result", c.FailurePath)
	}
	return append(commands, shell.Command{Env: c.worker.View.In.Selectors(), Argv: run}.String())
}
