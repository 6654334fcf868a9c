package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxFile is the largest file that is copied, databases aside.
const maxFile = 256 << 20

// A copied installation lies in one folder, which is its home and its state folder.
type copied struct {
	*disguise
	site    *change.Site
	live    *openclaw.Installation
	in      *openclaw.Installation
	program openclaw.Program
	root    string
	// workspaces are the copy's.
	workspaces []string
	// isWhole means that nothing was left out which Doctor may migrate.
	isWhole bool
}

func newCopy(ctx context.Context, site *change.Site, program openclaw.Program) (c *copied, err error) {
	root, live := filepath.Join(site.TrialDir(), "home"), site.CLI.In
	if err := errors.Join(os.RemoveAll(site.TrialDir()), os.MkdirAll(filepath.Join(root, "workspace"), 0o700)); err != nil {
		return nil, err
	}
	c = &copied{site: site, live: live, program: program, root: osutil.Resolve(root), isWhole: true}
	c.disguise = newDisguise(live, c.planMoves())
	if c.in, err = openclaw.Select(openclaw.Selector{StateDir: c.root}, c.environment()); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{c.copyConfig, c.copyState, c.copyWorkspaces, c.copyPlugins} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// planMoves leads every place of the user's into the copy, whether or not its files are copied.
func (c *copied) planMoves() (moves []move) {
	add := func(from, to string) { moves = append(moves, move{from, to}, move{osutil.Resolve(from), to}) }
	add(c.site.CLI.Program.Root, c.program.Root)
	add(c.live.StateDir, c.root)
	add(c.live.Name(), c.root)
	add(c.live.LastingSelectors().Get("OPENCLAW_STATE_DIR"), c.root)
	if c.live.Workspace != c.live.Home {
		add(c.live.Workspace, filepath.Join(c.root, "workspace"))
	}
	outside := slices.Concat([]string{c.live.Home}, c.live.Workspaces(), c.live.AgentDirs(), c.live.LinkedPlugins(), c.live.SecretFiles())
	for i, path := range outside {
		if !tree.Holds(c.live.StateDir, path) {
			add(path, filepath.Join(c.root, fmt.Sprint("outside-", i), filepath.Base(path)))
		}
	}
	return moves
}

// copyState leaves out the credentials that cannot be disguised. OpenClaw makes a new identity.
func (c *copied) copyState(ctx context.Context) error {
	databases, files, err := c.live.StateFiles(osutil.Resolve(c.site.Home.Dir), c.site.CLI.Program.Root)
	if err != nil {
		return err
	}
	for _, db := range databases {
		// A plugin may hold its database exclusively, or give the name to another format.
		if err := c.copyDatabase(ctx, db); err != nil && db.Kind != "" {
			return err
		} else if err != nil {
			c.isWhole = false
		}
	}
	for i, rel := range files {
		files[i] = filepath.Join(c.live.StateDir, rel)
	}
	for _, path := range append(files, c.live.OutsideFiles()...) {
		rel := strings.TrimPrefix(path, c.live.StateDir+string(filepath.Separator))
		top, _, isNested := strings.Cut(filepath.ToSlash(rel), "/")
		switch isVault := openclaw.IsCredential(rel); {
		case top == "identity", top == "devices", isVault && filepath.Ext(rel) != ".json":
			c.isWhole = c.isWhole && !isNested
		case slices.Contains(strings.Split(filepath.Base(rel), ".")[1:], "env"): // its variables are in the copy's environment
		case filepath.Ext(rel) == ".json":
			err = c.copyFile(ctx, path, func(text []byte) []byte { return c.document("", text, isVault) })
		default:
			err = c.copyFile(ctx, path, func(text []byte) []byte { return []byte(c.withoutSecrets(string(text))) })
		}
		if err != nil {
			return err
		}
	}
	// Doctor imports these, which are no state of today's releases.
	for _, name := range []string{"containers.json", "browsers.json", "containers", "browsers"} {
		c.isWhole = c.isWhole && !osutil.Present(filepath.Join(c.live.StateDir, "sandbox", name))
	}
	return nil
}

func (c *copied) copyDatabase(ctx context.Context, db statedb.Database) error {
	info, err := os.Stat(db.Path)
	if err != nil {
		return err
	}
	private := statedb.Database{Path: c.path(db.Path), Kind: db.Kind}
	if err := c.makeRoom(ctx, private.Path, 2*info.Size()); err != nil {
		return err
	}
	if err := errors.Join(db.CopyTo(ctx, private.Path), os.Chmod(private.Path, 0o600)); err != nil {
		return err
	}
	return private.Detach(ctx, func(column, value string, inVault bool) string {
		return string(c.document(column, []byte(value), inVault))
	})
}

// makeRoom prepares to write a file of the copy.
func (c *copied) makeRoom(ctx context.Context, path string, size int64) error {
	if !tree.Holds(c.root, path) {
		return fmt.Errorf("%s has no place in the copy", path)
	}
	if size > 1<<20 {
		if err := tree.NeedRoom(ctx, c.root, tree.KeepFree+size); err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o700))
}

// copyFile passes the text through edit, if that is not nil. A file that has gone is left out.
func (c *copied) copyFile(ctx context.Context, path string, edit func([]byte) []byte) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		c.isWhole = c.isWhole && errors.Is(err, fs.ErrNotExist)
		return nil
	}
	if err := c.makeRoom(ctx, c.path(path), info.Size()); err != nil {
		return err
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(c.path(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()&0o700|0o600)
	if err != nil {
		return err
	}
	if edit == nil {
		_, err = io.Copy(to, from)
		return errors.Join(err, to.Close())
	}
	text, readErr := io.ReadAll(from)
	_, err = to.Write(edit(text))
	return errors.Join(readErr, err, to.Close())
}

// copyWorkspaces takes the notes that a turn reads, what Doctor may migrate, and a workspace's own plugins.
func (c *copied) copyWorkspaces(ctx context.Context) (err error) {
	members := c.live.WorkspaceFiles(ctx)
	for _, dir := range c.live.Workspaces() {
		notes, _ := filepath.Glob(filepath.Join(osutil.EscapeGlob(dir), "*.md"))
		members = slices.Concat(members, notes, []string{filepath.Join(dir, ".openclaw", "extensions")})
		c.workspaces = append(c.workspaces, c.path(dir))
		err = errors.Join(err, c.makeRoom(ctx, filepath.Join(c.path(dir), "AGENTS.md"), 0))
	}
	slices.Sort(members)
	return errors.Join(err, c.copyTrees(ctx, slices.Compact(members)))
}

func (c *copied) copyPlugins(ctx context.Context) error {
	dirs := append(c.live.PluginDirs(), c.live.LinkedPlugins()...)
	for _, name := range []string{"node_modules", "package.json", "package-lock.json"} { // before 2026.5.28
		dirs = append(dirs, filepath.Join(c.live.StateDir, "npm", name))
	}
	return c.copyTrees(ctx, dirs)
}

// copyTrees leads each symlink into the copy, and so a plugin's link to its host to the package on trial.
func (c *copied) copyTrees(ctx context.Context, roots []string) error {
	for _, root := range roots {
		real := osutil.Resolve(root)
		err := filepath.WalkDir(real, func(found string, d fs.DirEntry, err error) error {
			path := filepath.Join(root, strings.TrimPrefix(found, real))
			switch {
			case errors.Is(err, fs.ErrNotExist), err == nil && !d.IsDir() && osutil.Present(c.path(path)):
				return nil
			case err != nil:
				return err
			case d.IsDir() && d.Name() == ".git":
				return fs.SkipDir
			case d.IsDir(), d.Name() == ".env":
				return nil
			case d.Type()&fs.ModeSymlink == 0:
				return c.copyFile(ctx, path, nil)
			}
			if err := c.makeRoom(ctx, c.path(path), 0); err != nil {
				return err
			}
			return os.Symlink(c.path(osutil.Resolve(found)), c.path(path))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
