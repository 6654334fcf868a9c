package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// A Fault says how an item differs from its copy.
type Fault string

// The ways to differ.
const (
	Missing  Fault = "missing"
	Damaged  Fault = "damaged"
	Edited   Fault = "changed"  // perhaps on purpose
	Replaced Fault = "replaced" // by another build
	Stale    Fault = "stale"    // a service that names a program which is gone
	Migrated Fault = "migrated" // a database that the snapshot's version cannot read
	Added    Fault = "added"    // it is set aside, and nothing takes its place
	// Unverified means that nothing is known, and nothing can go back.
	Unverified Fault = "its copy is damaged"
)

// A Change is an item that differs from its copy.
type Change struct {
	Item  Item
	Fault Fault

	root    string               // where the item belongs now
	paths   []string             // within it, those to put back
	written map[string]time.Time // of each of those; zero for one that is gone
	text    []byte               // what to put there in place of the copy
	// nested is what a whole package gains besides its own copy.
	nested []Graft
	// refusal says why it cannot be put back.
	refusal error
	// loosens marks a part of the service that would lose a safeguard.
	loosens bool
	// runsOldCode marks a definition that can come back only with the state.
	runsOldCode bool
}

// WholeChange is a change of all of an item, where that was when it was copied.
func WholeChange(item Item, fault Fault) Change {
	return Change{Item: item, Fault: fault, root: item.Real, paths: []string{tree.Whole}}
}

// A Difference is how an installation differs from a snapshot. Its methods choose changes to reverse.
type Difference struct {
	Snapshot Snapshot
	Changes  []Change
	// Installed is the version that is there now, or "" if no package can be read.
	Installed   string
	InstalledAt time.Time
	// OtherBuild means that this is not the snapshot's code, or not in its place.
	OtherBuild bool
	// NewPlugins are the enabled plugins that were installed since.
	NewPlugins []NewPlugin
	// TooOld means that the installed code cannot read the present state, and must not be started.
	TooOld bool
	// CodeUnwritable means that the code differs, and may not be written. Snapshot then lacks the package.
	CodeUnwritable bool
	// Shared says which other profile would break if the snapshot's version came back, or is "".
	Shared string

	untried      []Change // against the copy that has served, of items that are as in the snapshot
	renamed      Change   // the state files that a Doctor has imported, with or without a new schema
	configTooNew bool     // the snapshot's version refuses the present config
	argsDiffer   bool     // the service runs another command than it did
	needsNesting bool     // a shared dependency can be mended only inside the package
	root         string   // of the installed package
	of           *openclaw.Installation
	reads        statedb.Schemas
}

// A NewPlugin is one that the snapshot lacks.
type NewPlugin struct {
	ID        string
	Installed time.Time
}

// where leaves out a damaged copy, so that it blocks no other. The state goes back whole or not at all.
func (d *Difference) where(keep func(Change) bool) []Change {
	if d == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(d.Changes, d.untried), func(c Change) bool {
		return !keep(c) || (c.Fault == Unverified && c.Item.Kind != StateFiles)
	})
}

// isUntried reports a change that the snapshot itself holds.
func (c Change) isUntried() bool { return c.Item.Served != "" && c.Item.Tree == c.Item.Served }

func (c Change) dated() Change {
	c.written = map[string]time.Time{}
	for _, path := range c.paths {
		c.written[path] = osutil.ModTime(filepath.Join(c.root, path))
	}
	return c
}

// Narrow keeps of changes the files that keep accepts. It is given a file's path within its item, and its date.
func Narrow(changes []Change, keep func(path string, written time.Time) bool) (kept []Change) {
	for _, c := range changes {
		c.paths = slices.DeleteFunc(slices.Clone(c.paths), func(path string) bool { return !keep(path, c.written[path]) })
		if len(c.paths) > 0 {
			kept = append(kept, c)
		}
	}
	return kept
}

// DamagedCopy says which stored copy of a part is damaged, or returns nil.
func (d *Difference) DamagedCopy(of func(Kind) bool) error {
	for _, c := range d.Changes {
		if c.Fault == Unverified && of(c.Item.Kind) {
			return c.refusal
		}
	}
	return nil
}

// PackageEdits are the files of the snapshot's own build that were written since.
func (d *Difference) PackageEdits() []Change {
	return d.where(func(c Change) bool { return c.Item.Kind == Package && c.Fault == Edited })
}

// NewerConfig is the config's files that differ, if the snapshot's version refuses the present ones.
func (d *Difference) NewerConfig() []Change {
	return d.where(func(c Change) bool { return c.Item.Kind == ConfigFile && d.configTooNew })
}

func (c Change) isPackage() bool { return c.Item.Kind.Part() == Code && c.Item.Kind != Plugin }

func (c Change) isBroken() bool { return c.Fault == Missing || c.Fault == Damaged }

// PackageDamage is what is missing or damaged in the snapshot's own build. A package that
// cannot be read may have been a newer one, so a config that only a newer one accepts goes too.
func (d *Difference) PackageDamage() []Change {
	return d.where(func(c Change) bool {
		if c.Item.Kind == ConfigFile {
			return d.Installed == "" && d.configTooNew && d.Snapshot.Has(Package)
		}
		return c.isPackage() && c.isBroken() && !d.OtherBuild
	})
}

// ServiceDamage is a definition that is lost or stale, with the files that it lacks.
func (d *Difference) ServiceDamage() []Change {
	return d.where(func(c Change) bool { return c.Item.Kind.Part() == Service && c.Fault != Edited && c.Fault != Added })
}

// IsLostService reports a definition that is gone, or defines nothing.
func (c Change) IsLostService() bool { return c.Item.Kind == Definition && c.isBroken() }

// LostService returns the definition, and the link that enabled it, if they are gone. Either may be "".
func (d *Difference) LostService() (definition, link string) {
	for _, c := range d.where(func(c Change) bool { return c.Fault == Missing }) {
		if c.Item.Kind == Definition {
			definition = c.Item.Path
		} else if isEnableLink(c.Item.Path) {
			link = c.Item.Path
		}
	}
	return definition, link
}

func isEnableLink(path string) bool { return filepath.Ext(filepath.Dir(path)) == ".wants" }

// ServiceEdits is a definition that was changed in more than its variables, and the drop-ins that are
// new or changed. It leaves out those that confine the service.
func (d *Difference) ServiceEdits() []Change {
	return d.where(func(c Change) bool {
		return c.Item.Kind.Part() == Service && (c.Fault == Edited || c.Fault == Added) && !c.loosens
	})
}

// Config is the config and its includes, and an .env file only if it is gone: a newer one holds newer keys.
func (d *Difference) Config() []Change {
	return d.where(func(c Change) bool {
		return c.Item.Kind == ConfigFile || (c.Item.Kind == EnvFile && c.Fault == Missing)
	})
}

// Plugins are those of the snapshot whose files differ. With ids, only those.
func (d *Difference) Plugins(ids ...string) []Change {
	return d.where(func(c Change) bool {
		return c.Item.Kind == Plugin && (len(ids) == 0 || slices.Contains(ids, c.Item.Plugin))
	})
}

// Version is all that must go back for the snapshot's version to run, the state aside.
// It is empty if that version is installed, or the snapshot has no copy of it.
func (d *Difference) Version() []Change {
	if d == nil || !d.OtherBuild || !d.Snapshot.Has(Package) {
		return nil
	}
	changes := d.where(func(c Change) bool {
		switch c.Item.Kind {
		case Plugin: // an update brings the plugins along; one that is gone was removed
			cameSince := func(_ string, written time.Time) bool { return written.IsZero() || !written.Before(d.InstalledAt) }
			return c.Fault != Missing && len(Narrow([]Change{c}, cameSince)) > 0
		case ConfigFile:
			return d.configTooNew
		case Definition:
			return c.Fault == Edited && d.argsDiffer && !c.isUntried()
		}
		return c.isPackage()
	})
	if len(d.renamed.paths) > 0 && len(d.UnreadableState()) == 0 {
		return append(changes, d.renamed)
	}
	return changes
}

// BrokenDatabases are OpenClaw's own databases that are missing or damaged.
func (d *Difference) BrokenDatabases() []Change {
	return d.where(func(c Change) bool { return c.Item.Database != "" && c.isBroken() })
}

// UnreadableState is the state that must go back for the snapshot's version to read it.
// After a migration that includes the state files, which the migration may have moved.
func (d *Difference) UnreadableState() []Change {
	migrated := len(d.where(func(c Change) bool { return c.Fault == Migrated })) > 0
	return d.where(func(c Change) bool {
		wasImported := c.Item.Kind == StateFiles || c.Item.Kind == Imported || (c.Item.Kind == Database && c.Fault == Missing)
		return c.Fault == Migrated || (c.Item.Database != "" && c.Fault == Damaged) || (migrated && wasImported)
	})
}

// StateAtFault is the least of the state that going back with it sets aside.
func (d *Difference) StateAtFault() []Change {
	if state := d.UnreadableState(); len(state) > 0 {
		return state
	}
	return d.BrokenDatabases()
}

// Choose is what a restore by hand reverses: all that differs in the parts given, or in
// all parts if none is. The state goes back only with withState, and then as little as will do.
func (d *Difference) Choose(withState bool, parts ...Part) ([]Change, error) {
	wants := func(p Part) bool { return len(parts) == 0 || slices.Contains(parts, p) }
	if slices.Contains(parts, State) && !withState {
		return nil, errors.New("going back with the state sets aside what OpenClaw stored since: add --state")
	}
	isWanted := func(kind Kind) bool { return kind.Part() != State && wants(kind.Part()) }
	chosen := d.where(func(c Change) bool { return isWanted(c.Item.Kind) && !c.isUntried() })
	state := d.UnreadableState()
	changesVersion := wants(Code) && (len(d.Version()) > 0 || (d.Installed == "" && d.Snapshot.Has(Package)))
	if changesVersion && len(state) == 0 && !withState && len(d.renamed.paths) > 0 {
		chosen = append(chosen, d.renamed)
	}
	switch {
	case changesVersion && d.Shared != "":
		return nil, fmt.Errorf("%s cannot come back: %s", d.Snapshot.Version, d.Shared)
	case changesVersion && len(state) > 0 && (!withState || !wants(State)):
		return nil, fmt.Errorf("%s cannot read the present state. %s", d.Snapshot.Version, d.HowToTakeStateBack(d.of))
	case changesVersion && d.configTooNew && !wants(Config):
		return nil, fmt.Errorf("%s refuses a config that a newer version wrote: restore without --only", d.Snapshot.Version)
	case (!withState || !wants(State)) && len(chosen) == 0:
		return nil, d.DamagedCopy(isWanted)
	case !withState || !wants(State):
		return chosen, nil
	case len(d.StateAtFault()) > 0:
		return append(chosen, d.StateAtFault()...), nil
	}
	return append(chosen, d.where(func(c Change) bool { return c.Item.Kind.Part() == State })...), nil
}

// HowToTakeStateBack says what going back with the state would set aside, and gives the command.
func (d *Difference) HowToTakeStateBack(in *openclaw.Installation) string {
	return fmt.Sprintf("Going back would set aside %s. To do it, run: %s",
		d.WouldSetAside(d.StateAtFault()), in.Command(strings.Fields("restore "+string(d.Snapshot.ID)+" --state")...))
}

// WouldSetAside says what reversing changes to the state would set aside.
func (d *Difference) WouldSetAside(changes []Change) string {
	var names []string
	for _, c := range changes {
		names = append(names, c.Name())
	}
	return fmt.Sprintf("what OpenClaw stored since %s in %s",
		d.Snapshot.Taken.Local().Format("2006-01-02 15:04"), strings.Join(names, ", "))
}

// CodeCommand is how to get the snapshot's code back by hand. It is "" if the snapshot holds the code.
func (s Snapshot) CodeCommand() string {
	switch p := s.Program; {
	case s.Has(Package) || s.Version == "" || s.Thinned:
		return ""
	case p.Manager() == openclaw.Git:
		sh, revision := shell.Native, cmp.Or(s.Commit, "v"+s.Version)
		return sh.Chain(sh.Line("cd", p.Root), sh.Line("git", "checkout", revision), "pnpm install", "pnpm build")
	case p.Reinstall(s.Version) != nil:
		return shell.Native.Line(p.Reinstall(s.Version)...) + "  # as the package's owner, or redeploy the image"
	}
	return fmt.Sprintf("# install OpenClaw %s the way you installed it", s.Version)
}

// Name says in a few words what the change is to. It holds no content.
func (c Change) Name() string {
	count := func(noun string) string {
		if len(c.paths) == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", len(c.paths), noun)
	}
	switch kind := c.Item.Kind; {
	case kind == Package && slices.Contains(c.paths, tree.Whole):
		return "the package"
	case kind == Package:
		return count("file") + " of the package"
	case kind == Dependencies:
		return count("file") + " of its dependencies"
	case kind == StateFiles:
		return count("state file")
	case kind == Plugin:
		return "the plugin " + c.Item.Plugin
	case kind == ServiceFile && filepath.Ext(c.Item.Path) == ".conf":
		return "the drop-in " + filepath.Base(c.Item.Path)
	case kind == Launcher:
		return "the launcher " + filepath.Base(c.Item.Path)
	case c.Item.Database == statedb.AgentDatabase:
		return "the database of the agent " + filepath.Base(filepath.Dir(filepath.Dir(c.Item.Path)))
	}
	return filepath.Base(c.Item.Path)
}
