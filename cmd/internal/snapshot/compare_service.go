package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// compareDefinition works out the definition to put back: the snapshot's,
// with the variables of the present one and a Node that exists.
func (c comparer) compareDefinition(ctx context.Context, change *Change) error {
	stored, err := c.readText(change.Item)
	if err != nil {
		return err
	}
	was, current := c.Snapshot.Service, c.in.Service()
	live, err := os.ReadFile(change.root)
	text := was.Manager.KeepVariables(string(stored), string(live))
	if !osutil.Exists(was.Node) && was.Node != "" && c.node != "" {
		text = was.Manager.ReplacePath(text, was.Node, c.node)
	}
	switch {
	case osutil.Resolve(change.root) == os.DevNull: // the user has masked it
	case !osutil.Present(change.root) && current != nil: // it was installed again under another name
	case !osutil.Present(change.root):
		change.Fault = Missing
	case err != nil || current == nil || (len(current.Args) == 0 && len(current.DropIns) == 0):
		change.Fault = Damaged
	case text != string(live) && string(stored) != string(live):
		script, _ := current.Runs()
		change.Fault, c.argsDiffer = Edited, script != was.Script
	}
	change.text, change.loosens = []byte(text), service.Loosens(string(live), text)
	// The guard on a swap judges the installed package. This one is another, which no restore replaces.
	if other := openclaw.ProgramOf(was.Script); other.Root != c.program.Root && change.refusal == nil {
		if err := c.in.CheckReads(ctx, other.Package()); err != nil {
			change.refusal, change.runsOldCode = fmt.Errorf("the snapshot's service runs another package, and %w", err), true
		}
	}
	return nil
}

// serviceFileFault never asks for a file to be replaced, since a newer one holds newer variables.
// One that is gone comes back if the definition needs it, or is gone too.
func (c comparer) serviceFileFault(item Item, path string) Fault {
	if service := c.in.Service(); !osutil.Present(path) && (service == nil || service.Needs(item.Path)) {
		return Missing
	}
	return ""
}

// findDropIns adds those that are new or changed. One with a safeguard or a variable is the user's, and stays.
func (c comparer) findDropIns() {
	for _, path := range cmp.Or(c.in.Service(), &service.Definition{}).DropIns {
		change, stored := WholeChange(newItem(ServiceFile, path), Added), []byte(nil)
		if i := slices.IndexFunc(c.Snapshot.Items, func(item Item) bool { return item.Path == path }); i >= 0 {
			change = WholeChange(c.Snapshot.Items[i], Edited)
			if stored, _ = c.readText(change.Item); stored == nil { // a damaged copy cannot go back
				continue
			}
		}
		if live, err := os.ReadFile(path); err == nil && !bytes.Equal(live, stored) && !service.Loosens(string(live), string(stored)) {
			c.Changes = append(c.Changes, change.dated())
		}
	}
}

// findStaleService mends a definition whose program is gone by changing only that path. It needs no snapshot.
func (c comparer) findStaleService() {
	service := c.in.Service()
	if service == nil {
		return
	}
	item := newItem(Definition, service.Path)
	live, err := os.ReadFile(item.Real)
	if err != nil {
		return
	}
	text, was := string(live), c.Snapshot.Service
	replace := func(gone string, candidates ...string) {
		if i := slices.IndexFunc(candidates, osutil.Exists); gone != "" && i >= 0 {
			text = service.Manager.ReplacePath(text, gone, candidates[i])
		}
	}
	node, script := service.Gone()
	replace(node, was.Node, c.node)
	// A script inside the package comes back with the package.
	if c.program.Root != "" && !openclaw.Within(c.program.Root, script) {
		replace(script, filepath.Join(c.program.Root, "dist", filepath.Base(script)), was.Script)
	}
	if text != string(live) {
		c.Changes = slices.DeleteFunc(c.Changes, func(other Change) bool { return other.Item.Kind == Definition })
		c.Changes = append(c.Changes, Change{Item: item, Fault: Stale, root: item.Real, paths: []string{tree.Whole}, text: []byte(text)})
	}
}
