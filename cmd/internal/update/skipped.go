package update

import (
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Skip is a newer release that an update leaves alone, since it was rolled back through its own fault.
type Skip struct {
	Version string `json:"version"`
	Reason  string `json:"reason"` // with the command that tries it again
}

// Skips lists the skipped releases that are newer than the installed one. A record that cannot be read names none.
func Skips(h *home.Home, in *openclaw.Installation, installed string) (skips []Skip) {
	if h.Config.Update.Retry {
		return nil
	}
	history, _ := ReadHistory(h, in)
	restores, _ := snapshot.Open(h, in).History()
	versions := history.Skipped
	for _, r := range restores {
		if snapshot.RolledBack(restores, r.Before.Version) > 0 {
			versions = append(versions, r.Before.Version)
		}
	}
	slices.Sort(versions)
	for _, version := range slices.Compact(versions) {
		if openclaw.IsBefore(installed, version) {
			skips = append(skips, Skip{version, fmt.Sprintf(
				"%s is skipped: it was rolled back%s. To try it again: %s",
				version, whyRolledBack(h, in, version), in.Command("update", "--to", version))})
		}
	}
	return skips
}

// whyRolledBack is "" if the user went back by hand, or the incident has been pruned.
func whyRolledBack(h *home.Home, in *openclaw.Installation, version string) string {
	all, _ := incident.Open(h).All(in.Name())
	for _, inc := range all {
		if back := inc.WentBack(); back != nil && back.From == version {
			return fmt.Sprintf(" for %s, in incident %s", inc.Diagnosis.Cause, inc.ID)
		}
	}
	return ""
}
