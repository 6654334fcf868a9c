package claims

import (
	"encoding/binary"
	"io"

	bolt "go.etcd.io/bbolt"
)

// A commit and bbolt's own check both believe a page's length, and one flipped bit in it
// would exhaust memory. So the pages that they will meet are checked first.

// What bbolt's API does not give of its file format, which is at version 2.
const (
	firstDataPage  = 2  // after the two meta pages
	freelistInMeta = 48 // where a meta page names the freelist's page
	childInBranch  = 24 // where a branch page names its first child
	branchElement  = 16 // from one child to the next
	maxDepth       = 16 // beyond any sound tree
)

func (t *txn) pageSize() int  { return t.bolt.DB().Info().PageSize }
func (t *txn) pageCount() int { return int(t.bolt.Size()) / t.pageSize() }

func (t *txn) checkAllPages() error {
	for id := firstDataPage; id < t.pageCount(); id++ {
		overflow, _, err := t.checkPage(id)
		if err != nil {
			return err
		}
		id += overflow
	}
	return nil
}

// checkPage returns how many further pages this one takes up, and how many children it has.
func (t *txn) checkPage(id int) (overflow, children int, err error) {
	if id < firstDataPage || id >= t.pageCount() {
		return 0, 0, t.store.damaged("it refers to page %d, which holds no data", id)
	}
	page, err := t.bolt.Page(id)
	switch {
	case err != nil:
		return 0, 0, t.store.damaged("page %d: %v", id, err)
	case page.Type == "free":
		return 0, 0, nil
	case page.OverflowCount < 0 || page.OverflowCount >= t.pageCount()-id:
		return 0, 0, t.store.damaged("page %d runs past its end", id)
	case page.Type == "branch":
		return page.OverflowCount, page.Count, nil
	}
	return page.OverflowCount, 0, nil
}

// checkReplacedPages checks each page that the commit can replace. Most commits only add to the
// end of the history, so they need not pay for its length.
func (t *txn) checkReplacedPages(file io.ReaderAt) error {
	if t.rewritesHistory {
		return t.checkAllPages()
	}
	meta := (t.bolt.ID() - 1) % 2 // commits take turns at the two
	freelist, err := t.readPageID(file, meta, freelistInMeta)
	if err != nil {
		return err
	}
	if _, _, err := t.checkPage(freelist); err != nil {
		return err
	}
	for _, b := range []*bolt.Bucket{t.bolt.Cursor().Bucket(), t.open, t.settled} {
		if b.Root() == 0 { // it is small enough to live in its parent's page
			continue
		}
		if err := t.checkTree(file, int(b.Root()), b == t.settled, 0); err != nil {
			return err
		}
	}
	return nil
}

// checkTree checks a page and those under it, or with lastOnly just the way to the last key.
func (t *txn) checkTree(file io.ReaderAt, id int, lastOnly bool, depth int) error {
	if depth > maxDepth {
		return t.store.damaged("page %d is in a loop", id)
	}
	_, children, err := t.checkPage(id)
	if err != nil {
		return err
	}
	for i := range children {
		if lastOnly && i < children-1 {
			continue
		}
		child, err := t.readPageID(file, id, childInBranch+i*branchElement)
		if err != nil {
			return err
		}
		if err := t.checkTree(file, child, lastOnly, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) readPageID(file io.ReaderAt, page, offset int) (int, error) {
	var id [8]byte
	if _, err := file.ReadAt(id[:], int64(page*t.pageSize()+offset)); err != nil {
		return 0, t.store.damaged("page %d: %v", page, err)
	}
	return int(binary.NativeEndian.Uint64(id[:])), nil
}
