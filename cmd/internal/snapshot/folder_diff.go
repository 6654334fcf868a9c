package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
)

// maxCompared is the largest file whose content is given for a diff.
const maxCompared = 1 << 20

// A side is the folder before or after, as far as it was copied.
type side struct {
	tree   *tree // nil if it holds nothing
	reader *packReader
	byPath map[string]entry
}

func (f *Folder) openSide(id treeID) (s side, err error) {
	if s.byPath = map[string]entry{}; id == "" {
		return s, nil
	}
	if s.tree, err = f.store.openTree(id); err != nil {
		return s, err
	}
	s.reader = s.tree.newReader()
	for _, e := range s.tree.Entries {
		s.byPath[e.Path] = e
	}
	return s, nil
}

func (s side) close() {
	if s.tree != nil {
		s.tree.close()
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
		err = s.reader.copyEntry(&content, e)
	}
	return content.String(), e.Size <= maxCompared && !bytes.Contains(content.Bytes(), []byte{0}), err
}

func (f *Folder) liveText(name string) (text string, ok bool, err error) {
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

// A FileDiff is a change with the file's text on both sides, not yet redacted.
type FileDiff struct {
	FileChange
	Before, After string
	IsText        bool // otherwise both are ""
}

// Compare gives each change to visit. With live, the later side is the folder as it is now.
func (f *Folder) Compare(changes []FileChange, live bool, visit func(FileDiff)) error {
	before, err := f.openSide(f.record.Before)
	if err != nil {
		return err
	}
	defer before.close()
	readLater := f.liveText
	if !live {
		after, err := f.openSide(f.record.After)
		if err != nil {
			return err
		}
		defer after.close()
		readLater = after.text
	}
	for _, c := range changes {
		old, wasText, err := before.text(c.Path)
		if err != nil {
			return err
		}
		later, isText, err := readLater(c.Path)
		switch {
		case err != nil:
			return err
		case wasText && isText:
			visit(FileDiff{c, old, later, true})
		default:
			visit(FileDiff{FileChange: c})
		}
	}
	return nil
}
