package folder

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// maxCompared is the largest file whose content is given for a diff.
const maxCompared = 64 << 20

// A side is the folder before or after, as far as it was copied.
type side struct {
	tree   *tree.Tree // nil if it holds nothing
	reader *tree.Reader
	byPath map[string]tree.Entry
}

func (f *Copy) openSide(id tree.ID) (s side, err error) {
	s.byPath = map[string]tree.Entry{}
	if id == "" {
		return s, nil
	}
	if s.tree, err = f.trees.Open(id); err != nil {
		return s, err
	}
	s.reader = s.tree.NewReader()
	for _, e := range s.tree.Entries {
		s.byPath[e.Path] = e
	}
	return s, nil
}

func (s side) close() {
	if s.tree != nil {
		s.tree.Close()
	}
}

// text is a file's content or a symlink's target. It is not ok for a file that is large or binary.
func (s side) text(name string) (text string, ok bool, err error) {
	e, exists := s.byPath[name]
	if !exists || !e.Mode.IsRegular() {
		return e.Link, true, nil
	}
	var content bytes.Buffer
	if e.Size <= maxCompared {
		err = s.reader.CopyEntry(&content, e)
	}
	return content.String(), e.Size <= maxCompared && !bytes.Contains(content.Bytes(), []byte{0}), err
}

func (f *Copy) liveText(name string) (text string, ok bool, err error) {
	found := scanFiles(f.root, []string{name})
	switch {
	case len(found) == 0:
		return "", true, nil
	case !found[0].Mode.IsRegular(), found[0].Size > maxCompared:
		return found[0].Link, found[0].Size == 0, nil
	}
	content, err := os.ReadFile(filepath.Join(f.root, name))
	return string(content), !bytes.Contains(content, []byte{0}), err
}

// A Diff is a change with the file's text on both sides, not yet redacted.
type Diff struct {
	Change
	Before, After string
	IsText        bool // otherwise both are ""
	// The modes are 0 on a side that has no such file, or no copy of it.
	ModeBefore, ModeAfter fs.FileMode
	Ignored               bool // by git, so IsText is false
	// OfIgnored says that it now has the content of an ignored file, which may have been renamed.
	OfIgnored bool
}

// Compare gives each change to visit. With live, the later side is the folder as it is now.
func (f *Copy) Compare(changes []Change, live bool, visit func(Diff)) error {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return err
	}
	defer before.close()
	readLater, hasLater := f.liveText, func(string) bool { return true }
	if !live {
		after, err := f.openSide(f.record.After)
		if err != nil {
			return err
		}
		defer after.close()
		readLater, hasLater = after.text, func(name string) bool { return after.byPath[name].Path != "" }
	}
	private := map[[sha256.Size]byte]bool{}
	for name, e := range before.byPath {
		if f.IsIgnored(name) && e.Size > 0 {
			private[e.Hash] = true
		}
	}
	for _, c := range changes {
		d := Diff{
			Change: c, ModeBefore: before.byPath[c.Path].Mode, ModeAfter: c.Left.Mode,
			Ignored: f.IsIgnored(c.Path), OfIgnored: private[c.Left.Hash],
		}
		if !c.LeftOut && !d.Ignored && (!c.Left.Exists || hasLater(c.Path)) {
			old, wasText, oldErr := before.text(c.Path)
			later, isText, err := readLater(c.Path)
			if err := errors.Join(oldErr, err); err != nil {
				return err
			}
			if wasText && isText {
				d.Before, d.After, d.IsText = old, later, true
			}
		}
		visit(d)
	}
	return nil
}
