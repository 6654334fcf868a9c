package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	auditVersion = 1
	maxAudit     = 4 << 20 // bytes, after which the log replaces its one predecessor
	maxCommand   = 2 << 10
	maxReason    = 512
	maxName      = 128
	maxPaths     = 16
	lockWait     = 10 * time.Second
)

// Entry is one line of the audit log. Its text is redacted and bounded.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Call
	Decision
}

func clean(r *redact.Redactor, text string, limit int) string {
	return r.Excerpt(redact.Plain(text), limit)
}

func (p *Policy) record(c Call, d Decision, r *redact.Redactor) error {
	if p.Audit == "" {
		return nil
	}
	e := Entry{Version: auditVersion, Time: time.Now().UTC(), Decision: d, Call: Call{
		Agent: clean(r, c.Agent, maxName), Tool: clean(r, c.Tool, maxName), Kind: Kind(clean(r, string(c.Kind), maxName)),
		Command: clean(r, c.Command, maxCommand), Cwd: clean(r, c.Cwd, maxReason),
	}}
	for _, path := range c.Paths[:min(len(c.Paths), maxPaths)] {
		e.Paths = append(e.Paths, clean(r, path, maxReason))
	}
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return appendLine(p.Audit, append(line, '\n'))
}

// appendLine holds a file lock, since an agent's hooks are processes that run at once.
func appendLine(path string, line []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock, err := osutil.WaitLock(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if info, err := os.Stat(path); err == nil && info.Size()+int64(len(line)) > maxAudit {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if info, err := f.Stat(); err == nil {
		last := []byte{0}
		if _, err := f.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			line = append([]byte{'\n'}, line...) // a crash cut the line before
		}
	}
	_, err = f.Write(line)
	return errors.Join(err, f.Close())
}

// ReadAudit returns the decisions that are kept, oldest first. A missing log
// holds none, and a line that a crash cut short is skipped.
func ReadAudit(path string) ([]Entry, error) {
	var entries []Entry
	for _, file := range []string{path + ".1", path} {
		data, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range bytes.Lines(data) {
			var e Entry
			if json.Unmarshal(line, &e) != nil {
				continue
			}
			if e.Version != auditVersion {
				return nil, fmt.Errorf("%s has format version %d, and this clawtriage reads %d", file, e.Version, auditVersion)
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}
