package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// writingGrace is how long an incomplete file may be left unchanged before it is rejected.
	writingGrace = 30 * time.Second
	// settleTime covers the coarsest file timestamps: a folder that changed this
	// recently could change again and keep its stamp.
	settleTime = 2 * time.Second
	// maxDoubtful bounds the files that every run looks at again.
	maxDoubtful = 64
)

// changed returns the entries of dir, unless it is as it was when last scanned.
// After a complete scan, call scanned.
func (p *pass) changed(dir string) (entries []string, scanned func(), err error) {
	stamp := osutil.Stamp(dir)
	if p.journal.Folders[dir] == stamp {
		return nil, nil, nil
	}
	delete(p.journal.Folders, dir)
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	entries, err = f.Readdirnames(0)
	slices.Sort(entries)
	return entries, func() {
		if p.now.Sub(info.ModTime()).Abs() > settleTime {
			p.journal.Folders[dir] = stamp
		}
	}, err
}

func (p *pass) scanSupport() {
	dir := p.in.SupportDir()
	names, scanned, err := p.changed(dir)
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("cannot read OpenClaw's failure artifacts: %w", err))
		return
	}
	if scanned == nil {
		names = slices.Clone(p.journal.Doubtful)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !openclaw.IsArtifact(name) })
	if len(names) == 0 {
		if scanned != nil {
			scanned()
		}
		return
	}
	if err := p.journal.loadSeen(); err != nil {
		p.errs = append(p.errs, err)
		return
	}

	complete := true
	for _, name := range names {
		complete = p.takeArtifact(dir, name) && complete
	}
	if scanned != nil {
		maps.DeleteFunc(p.journal.seen, func(name, _ string) bool {
			_, present := slices.BinarySearch(names, name)
			return !present
		})
	}
	if !complete {
		delete(p.journal.Folders, dir)
	} else if scanned != nil {
		scanned()
	}
}

// takeArtifact reads one file, unless it was read before. It returns false if the file must be tried again.
func (p *pass) takeArtifact(dir, name string) bool {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		p.doubt(name, false)
		return true
	}
	if err != nil {
		p.errs = append(p.errs, err)
		return false
	}
	stamp := fmt.Sprintf("%x.%x.%x", info.ModTime().UnixNano(), info.Size(), uint32(info.Mode()))
	// A new owner may make a rejected file readable, and changes nothing in one that was read.
	rejectedStamp := stamp + "." + osutil.Ownership(info)
	seen, doubtful := p.journal.seen[name], slices.Contains(p.journal.Doubtful, name)
	if seen == rejectedStamp || (seen == stamp && !doubtful) {
		return true
	}

	failure, fault, err := readArtifact(path, info)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case err != nil:
		p.errs = append(p.errs, err)
		return false
	case fault == nil:
		p.see(sighting{failure: failure, source: p.artifactSource(name), time: info.ModTime()})
		if seen != "" {
			// The failure takes the place of the file's rejection, if it had one.
			if err := p.store.Prune(string(p.rejectionID(name))); err != nil {
				p.errs = append(p.errs, err)
			}
		}
	case errors.Is(fault, openclaw.ErrIncomplete) && p.now.Sub(info.ModTime()).Abs() < writingGrace:
		return false
	default:
		if err := p.reject(name, info.ModTime(), fault); err != nil {
			p.errs = append(p.errs, err)
			return false
		}
		stamp = rejectedStamp
	}
	p.doubt(name, fault != nil)
	p.journal.seen[name] = stamp
	return true
}

// readArtifact tells a fault of the file from an error that may pass.
func readArtifact(path string, info fs.FileInfo) (f openclaw.Failure, fault, err error) {
	if !info.Mode().IsRegular() {
		return f, osutil.ErrNotRegular, nil
	}
	text, err := osutil.ReadText(path, openclaw.MaxArtifact)
	_, tooLarge := errors.AsType[*osutil.TooLargeError](err)
	if tooLarge || errors.Is(err, osutil.ErrNotRegular) || errors.Is(err, fs.ErrPermission) {
		return f, errors.Unwrap(err), nil
	}
	if err != nil {
		return f, nil, err
	}
	// A file that ends inside a character is cut short, not invalid.
	f, fault = openclaw.ParseFailure(bytes.TrimSuffix(text, []byte("\uFFFD")))
	return f, fault, nil
}

// CheckArtifacts finds a failure artifact that we are not allowed to read. It writes nothing.
func CheckArtifacts(in *openclaw.Installation) error {
	entries, err := os.ReadDir(in.SupportDir())
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, entry := range entries {
		if !openclaw.IsArtifact(entry.Name()) || !entry.Type().IsRegular() {
			continue
		}
		_, err := osutil.ReadText(filepath.Join(in.SupportDir(), entry.Name()), openclaw.MaxArtifact)
		if errors.Is(err, fs.ErrPermission) {
			return errors.New(in.Excerpt(err.Error(), 600))
		}
	}
	return nil
}

func (p *pass) artifactSource(name string) incident.Source {
	return incident.Source{Kind: incident.FromArtifact, Name: p.in.Excerpt(name, 255)}
}

// doubt keeps the newest rejected files in view, since someone may mend them in place.
func (p *pass) doubt(name string, doubtful bool) {
	list := slices.DeleteFunc(p.journal.Doubtful, func(other string) bool { return other == name })
	if doubtful {
		list = append(list, name)
	}
	p.journal.Doubtful = list[max(len(list)-maxDoubtful, 0):]
}

func (p *pass) rejectionID(name string) incident.ID {
	return incident.NewID(p.in.Name(), "file "+name)
}

// reject files one incident for a file, however often it changes. Its reason is the latest fault.
func (p *pass) reject(name string, modified time.Time, fault error) error {
	id := p.rejectionID(name)
	if err := p.journal.loadPruned(); err != nil || p.journal.isPruned(id) {
		return err
	}
	source, fresh := p.artifactSource(name), false
	reason := source.Name + ": " + p.in.Excerpt(fault.Error(), 300)
	inc, err := p.store.Update(string(id), func(inc *incident.Incident, exists bool) error {
		if exists {
			inc.SetReason(reason)
			return nil
		}
		*inc, fresh = incident.New(id, p.in.Name(), modified), true
		inc.Sources = []incident.Source{source}
		return inc.Apply(incident.Reject, reason)
	})
	if err == nil && fresh {
		p.Tell(event.Item{Kind: event.Changed, Incident: inc})
	}
	return err
}

// scanTemp takes the artifacts that an updater left in the system's temp folder
// when it could not use the state directory. Anyone can write there, so a file
// counts only if it and its folder are private and its run is in our ledger.
func (p *pass) scanTemp() {
	if len(p.journal.Runs) == 0 {
		return
	}
	temp := os.TempDir()
	folders, scanned, err := p.changed(temp)
	if err != nil {
		p.warn("temp", "cannot read the system's temp folder: "+err.Error())
		return
	}
	p.warn("temp", "")
	if scanned == nil {
		return
	}
	complete, taken := true, p.journal.Temp
	p.journal.Temp = nil
	for _, folder := range folders {
		dir := filepath.Join(temp, folder)
		if !strings.HasPrefix(folder, "openclaw-update-report-") || !osutil.Private(dir) {
			continue
		}
		if info, err := os.Stat(dir); err == nil && p.now.Sub(info.ModTime()).Abs() < writingGrace {
			complete = false // its files may be yet to come
		}
		entries, _ := os.ReadDir(dir) // one that vanished holds nothing
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			info, err := entry.Info()
			if err != nil || !openclaw.IsArtifact(entry.Name()) || !osutil.Private(path) {
				continue
			}
			if !slices.Contains(taken, entry.Name()) {
				failure, fault, err := readArtifact(path, info)
				complete = complete && err == nil
				if _, ours := findRun(p.journal.Runs, failure.Result.RunID); !ours || fault != nil || err != nil {
					continue
				}
				p.see(sighting{failure: failure, source: p.artifactSource(entry.Name()), time: info.ModTime()})
			}
			p.journal.Temp = append(p.journal.Temp, entry.Name())
		}
	}
	if complete {
		scanned()
	}
}
