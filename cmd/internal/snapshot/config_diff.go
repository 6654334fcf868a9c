package snapshot

import (
	"os"
	"path/filepath"
	"slices"
)

// WithConfig calls use with a temporary, owner-only copy of the snapshot's config, if it has one.
func (s *Store) WithConfig(snap Snapshot, use func(path string)) error {
	i := slices.IndexFunc(snap.Items, func(item Item) bool { return item.Kind == ConfigFile })
	if i < 0 {
		return nil
	}
	text, err := s.readText(snap.Items[i])
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "clawtriage-config-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "openclaw.json")
	if err = os.WriteFile(path, text, 0o600); err == nil {
		use(path)
	}
	return err
}

// ConfigText is the snapshot's copy of one of the config's files. It is nil if there is none, or that is damaged.
func (s *Store) ConfigText(snap Snapshot, path string) []byte {
	for _, item := range snap.Items {
		if item.Kind == ConfigFile && item.Path == path {
			if text, err := s.readText(item); err == nil {
				return text
			}
		}
	}
	return nil
}

// ConfigEdits is what putting the snapshot's config back would change, as a redacted diff.
func (s *Store) ConfigEdits(snap Snapshot) (diff string, err error) {
	err = s.WithConfig(snap, func(path string) { diff = s.in.WithConfig(path).ConfigDiff(s.in.ConfigPath) })
	return diff, err
}
