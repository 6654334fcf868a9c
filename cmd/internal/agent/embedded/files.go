package embedded

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxFile = 8 << 20 // bytes

// storeName matches the paths that hold credentials wherever they are, and their backups.
var storeName = lazyregexp.MustCompile(`(?i)/(` +
	`(\.env|[^/]*\.env|\.npmrc|\.netrc|\.git-credentials|` +
	`(auth|auth-profiles|oauth|secrets|\.?credentials|exec-approvals)\.json)([.~-][^/]*)?$` +
	`|[^/]*\.sqlite(-wal|-shm|-journal|\.bak[^/]*)?$|\.(ssh|aws|gnupg)/|agents/[^/]+/agent/)`)

// sampleName matches the blank .env that a project ships.
var sampleName = lazyregexp.MustCompile(`(?i)\.env\.(example|sample|template)$`)

var errPlaceholder = errors.New(placeholder + " stands for a hidden value, and writing it would destroy that value: " +
	"use edit on the text beside it")

// files are the tools that read and change files.
type files struct {
	roots, stores []string
	redactor      redactor
}

// A place is a file, reached through a root that no symlink can leave.
type place struct {
	*os.Root
	name string
}

func (f files) open(path string) (place, error) {
	path, err := filepath.Abs(f.redactor.expand(path))
	if err != nil {
		return place{}, err
	}
	target := osutil.Resolve(path)
	if f.isStore(path) || f.isStore(target) {
		return place{}, denial(path + " holds credentials")
	}
	for _, root := range f.roots {
		if !openclaw.Within(root, target) {
			continue
		}
		root = osutil.Resolve(root)
		if root == target {
			root = filepath.Dir(root)
		}
		name, err := filepath.Rel(root, target)
		if err != nil {
			return place{}, err
		}
		dir, err := os.OpenRoot(root)
		return place{dir, name}, err
	}
	return place{}, denial(path + " leads outside " + strings.Join(f.roots, ", "))
}

// isStore ignores case, as some file systems do.
func (f files) isStore(path string) bool {
	const separator = string(filepath.Separator)
	for _, store := range f.stores {
		if strings.HasPrefix(strings.ToLower(path)+separator, strings.ToLower(osutil.Resolve(store))+separator) {
			return true
		}
	}
	return storeName.MatchString(filepath.ToSlash(path)) && !sampleName.MatchString(path)
}

// text returns the file's bytes unchanged, unless they are UTF-16.
func (p place) text() (string, error) {
	info, err := p.Stat(p.name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return "", fmt.Errorf("%s: %w", p.name, osutil.ErrNotRegular)
	}
	if info.Size() > maxFile {
		return "", fmt.Errorf("%s is over %d MiB: use the shell", p.name, maxFile>>20)
	}
	data, err := p.ReadFile(p.name)
	if err == nil && (bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))) {
		data, err = io.ReadAll(osutil.NewTextReader(bytes.NewReader(data)))
	}
	return string(data), err
}

// replace is atomic, so a killed turn leaves no half-written file. It keeps the file's mode.
func (p place) replace(content string) error {
	mode := fs.FileMode(0o600)
	if info, err := p.Stat(p.name); err == nil {
		mode = info.Mode().Perm()
	}
	if err := p.MkdirAll(filepath.Dir(p.name), 0o700); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(p.name), ".clawtriage-"+rand.Text())
	file, err := p.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err == nil {
		err = p.Rename(draft, p.name)
	}
	if err != nil {
		return errors.Join(err, p.Remove(draft))
	}
	return nil
}

// read returns a page of the file. The whole is redacted first, as a secret can span lines.
func (f files) read(path string, offset int) (string, error) {
	p, err := f.open(path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	content, err := p.text()
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(content, 0) {
		return "", errors.New(path + " is not text")
	}
	var page strings.Builder
	n := 0
	for line := range strings.Lines(f.redactor.text(strings.TrimPrefix(content, "\ufeff"))) {
		if n++; n < offset {
			continue
		}
		if page.Len() > 0 && page.Len()+len(line) > maxOutput-100 {
			return page.String() + fmt.Sprintf("(There is more: read on with offset %d.)", n), nil
		}
		page.WriteString(line)
	}
	return page.String(), nil
}

func (f files) write(path, content string) (string, error) {
	p, err := f.open(path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	old, err := p.text()
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", err
	case strings.Contains(content, placeholder):
		return "", errPlaceholder
	case f.redactor.hides(old):
		return "", errors.New(path + " holds values that are hidden from you, and replacing it would lose them: use edit")
	}
	if err := p.replace(content); err != nil {
		return "", err
	}
	return "written", nil
}

func (f files) edit(path, from, to string) (string, error) {
	p, err := f.open(path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	content, err := p.text()
	if err != nil {
		return "", err
	}
	if strings.Contains(from+to, placeholder) && (strings.Contains(to, placeholder) || !strings.Contains(content, from)) {
		return "", errPlaceholder
	}
	// The model saw the file with LF line ends and shortened paths.
	if strings.Contains(content, "\r\n") && (!strings.Contains(from, "\n") || !strings.Contains(content, from)) {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		from, to = crlf.Replace(from), crlf.Replace(to)
	}
	if !strings.Contains(content, from) {
		from, to = f.redactor.paths.Replace(from), f.redactor.paths.Replace(to)
	}
	if n := strings.Count(content, from); n != 1 {
		return "", fmt.Errorf("the old text occurs %d times in %s, and must occur once", n, path)
	}
	if err := p.replace(strings.Replace(content, from, to, 1)); err != nil {
		return "", err
	}
	return "edited", nil
}
