package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// maxJSON bounds a document for redact --json, which is held in memory.
const maxJSON = 64 << 20

func (a *app) redactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "redact [FILE]",
		Short: "Print a file without its secrets, contact details and local paths",
		Long: "Print a file without its secrets, contact details and local paths. With - or no file it reads stdin.\n" +
			"The input is text, which may be gzipped.\n" +
			"With --json the input is one JSON document, of at most 64 MiB, and stays valid JSON.",
		Args: arguments(0, 1),
		RunE: a.with(toReport, call.redact),
	}
}

func (c call) redact() error {
	if err := c.home.ConfigFault; err != nil {
		c.screen.Warn("secrets that only clawtriage's config names may be missed: " + c.in.Excerpt(err.Error(), 300))
	}
	if err := c.in.Config().Err; err != nil {
		c.screen.Warn("secrets that only OpenClaw's config names may be missed: " + c.in.Excerpt(err.Error(), 300))
	}
	name := append(c.args, "-")[0]
	f, err := openInput(name)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := printRedacted(c.in.Redactor(), f, c.screen.AsJSON); err != nil {
		return inputError(name, err.Error())
	}
	return nil
}

func printRedacted(r *redact.Redactor, input io.Reader, asJSON bool) error {
	text, err := asText(input)
	if err != nil {
		return err
	}
	if !asJSON {
		return r.Copy(os.Stdout, text)
	}
	document, err := osutil.ReadAllText(text, maxJSON)
	if err == nil {
		document, err = r.JSON(document)
	}
	if err == nil {
		_, err = os.Stdout.Write(document)
	}
	return err
}
