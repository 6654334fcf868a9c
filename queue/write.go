package queue

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
)

// tempPrefix starts the name of a file that is still being written.
const tempPrefix = ".tmp-"

// WriteFile replaces the file at path with data, atomically and durably: a
// reader sees the old content or the new, and the new survives a power cut once
// WriteFile has returned. The file, and any missing folder above it, is made
// owner-only. A symbolic link at path is replaced, not followed.
func WriteFile(path string, data []byte) error {
	if err := writeFiles(filepath.Dir(path), map[string][]byte{path: data}); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// writeFiles writes files of one folder, by path. All content is durable before the first file gets its name.
func writeFiles(dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	if err := makeDir(dir); err != nil {
		return err
	}
	temps := make(map[string]string, len(files))
	defer func() {
		for _, temp := range temps {
			_ = os.Remove(temp)
		}
	}()
	bulk := runtime.GOOS == "linux" && len(files) >= bulkSize // only Linux has syncAll
	for path, data := range files {
		temp, err := writeTemp(dir, data, !bulk)
		if err != nil {
			return err
		}
		temps[path] = temp
	}
	if bulk {
		if err := syncAll(dir); err != nil {
			return err
		}
	}
	for path, temp := range temps {
		if err := rename(temp, path); err != nil {
			return err
		}
		delete(temps, path)
	}
	return syncDir(dir)
}

// RemoveDrafts deletes what calls of [WriteFile] that were killed left in dir.
// A call that is writing there meanwhile fails. A missing folder is no error.
func RemoveDrafts(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), tempPrefix) {
			continue
		}
		if failed := remove(filepath.Join(dir, e.Name()), os.Remove); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// rename is the one step by which content appears or changes lane.
func rename(from, to string) error {
	crashpoint.At("before rename", to)
	defer crashpoint.At("after rename", to)
	return os.Rename(from, to)
}

// remove is the one step by which content goes, by os.Remove or os.RemoveAll.
func remove(path string, how func(string) error) error {
	crashpoint.At("before remove", path)
	defer crashpoint.At("after remove", path)
	return how(path)
}

// writeTemp writes data to a new hidden file in dir and returns its path.
func writeTemp(dir string, data []byte, sync bool) (string, error) {
	f, err := os.CreateTemp(dir, tempPrefix)
	if err != nil {
		return "", err
	}
	_, err = f.Write(data)
	if err == nil && sync {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// makeDir is os.MkdirAll that also makes each new folder's name durable.
func makeDir(dir string) error {
	_, err := os.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// syncDir makes the names in dir durable, where the platform has a way to.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil // some shared-folder file systems cannot sync a folder
	}
	return errors.Join(err, f.Close())
}
