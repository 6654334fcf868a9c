package main

import (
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
			"With --json the input is one JSON document, of at most 64 MiB, and stays valid JSON.",
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			h, in, err := a.open(toReport)
			if err != nil {
				return err
			}
			if h.ConfigFault != nil {
				a.screen.Warn("secrets that only clawtriage's config names may be missed: " + in.Excerpt(h.ConfigFault.Error(), 300))
			}
			if err := in.Config().Err; err != nil {
				a.screen.Warn("secrets that only OpenClaw's config names may be missed: " + in.Excerpt(err.Error(), 300))
			}
			name := append(args, "-")[0]
			if a.json {
				return redactJSON(in.Redactor(), name)
			}
			f, err := openInput(name)
			if err != nil {
				return err
			}
			defer f.Close()
			return in.Redactor().Copy(os.Stdout, osutil.NewTextReader(f))
		},
	}
}

func redactJSON(r *redact.Redactor, name string) error {
	text, err := readInput(name, maxJSON)
	if err != nil {
		return err
	}
	if text, err = r.JSON(text); err != nil {
		return inputError(name, err.Error())
	}
	_, err = os.Stdout.Write(text)
	return err
}
