package stalls

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// MaxAborts is how many aborts a Scanner reports: the newest.
	MaxAborts = 5000
	// maxWarned is how many other conversations may be warned of before one's warning can be forgotten.
	maxWarned = 4096
	// maxLine is how much of a line is read.
	maxLine = 1 << 20
)

// A Scanner gathers the aborts of any number of logs in bounded memory. The zero value is ready.
type Scanner struct {
	// Unreadable counts what looked like watchdog lines, but were cut short, reformatted or without a time.
	Unreadable int
	// Truncated says that there were more than MaxAborts.
	Truncated bool

	warned, older map[string]entry // each conversation's last warning, in two generations
	found         map[string][]*sighting
	count         int       // of sightings
	floor         time.Time // aborts up to here were dropped
}

// A sighting is an abort's first line, and the last warning before it.
type sighting struct {
	end     entry
	warning *entry
}

// offer keeps w if it is the best account so far of the aborted run.
func (s *sighting) offer(w entry) {
	gap := s.end.Time.Sub(w.Time)
	sameRun := w.ID == s.end.ID || w.ID == "" || s.end.ID == ""
	if sameRun && gap >= 0 && gap <= recent && (s.warning == nil || w.Time.After(s.warning.Time)) {
		s.warning = &w
	}
}

// Read scans a whole log, plain or gzipped, that was last written at written.
// What it found before an error is kept.
func (s *Scanner) Read(ctx context.Context, r io.Reader, written time.Time) error {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		var err error
		if r, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	// A last line counts without its newline.
	_, err := s.lines(ctx, io.MultiReader(osutil.NewTextReader(r), bytes.NewReader([]byte{'\n'})), written)
	return err
}

// lines scans the complete lines of r, and returns their length.
func (s *Scanner) lines(ctx context.Context, r io.Reader, written time.Time) (done int64, err error) {
	lines := bufio.NewReaderSize(r, maxLine)
	for ctx.Err() == nil {
		line, err := lines.ReadSlice('\n')
		e, fault := parse(line, written)
		length := int64(len(line))
		for errors.Is(err, bufio.ErrBufferFull) && ctx.Err() == nil {
			line, err = lines.ReadSlice('\n')
			length += int64(len(line))
		}
		if errors.Is(err, io.EOF) {
			return done, nil
		} else if err != nil {
			return done, errors.Join(ctx.Err(), err)
		}
		done += length
		switch {
		case errors.Is(fault, errUnreadable):
			s.Unreadable++
		case fault != nil:
		case e.aborted:
			s.abort(e)
		default:
			s.warn(e)
		}
	}
	return done, ctx.Err()
}

func (s *Scanner) warn(w entry) {
	if s.warned == nil || len(s.warned) >= maxWarned {
		s.older, s.warned = s.warned, map[string]entry{}
	}
	s.warned[w.conversation()] = w
	// Logs may be named in any order, so the abort may have come first.
	if seen := s.next(w.conversation(), w.Time); seen != nil {
		seen.offer(w)
	}
}

// search finds the position of a conversation's first abort at or after t.
func (s *Scanner) search(conversation string, t time.Time) int {
	i, _ := slices.BinarySearchFunc(s.found[conversation], t, func(seen *sighting, t time.Time) int { return seen.end.Time.Compare(t) })
	return i
}

// next is that abort, or nil.
func (s *Scanner) next(conversation string, t time.Time) *sighting {
	if i := s.search(conversation, t); i < len(s.found[conversation]) {
		return s.found[conversation][i]
	}
	return nil
}

func (s *Scanner) abort(end entry) {
	if !end.Time.After(s.floor) {
		return
	}
	name := end.conversation()
	seen := s.next(name, end.Time.Add(-together))
	if seen == nil || seen.end.Time.Sub(end.Time) > together {
		if s.found == nil {
			s.found = map[string][]*sighting{}
		}
		seen = &sighting{end: end}
		s.found[name] = slices.Insert(s.found[name], s.search(name, end.Time), seen)
		s.count++
	}
	// A warning is evidence for one abort only.
	for _, generation := range []map[string]entry{s.warned, s.older} {
		if w, ok := generation[name]; ok && !w.Time.After(end.Time) {
			seen.offer(w)
			delete(generation, name)
		}
	}
	if s.count > MaxAborts+MaxAborts/4 {
		s.trim()
	}
}

// trim drops all but the newest MaxAborts, and returns those, oldest first.
func (s *Scanner) trim() []*sighting {
	all := slices.Concat(slices.Collect(maps.Values(s.found))...)
	slices.SortFunc(all, func(a, b *sighting) int { return a.end.Time.Compare(b.end.Time) })
	if extra := len(all) - MaxAborts; extra > 0 {
		s.floor, all = all[extra-1].end.Time, all[extra:]
		s.found, s.count, s.Truncated = map[string][]*sighting{}, len(all), true
		for _, seen := range all {
			s.found[seen.end.conversation()] = append(s.found[seen.end.conversation()], seen)
		}
	}
	return all
}

// Aborts lists what was found, newest first, with its evidence passed through redact.
func (s *Scanner) Aborts(redact func(string) string) []Abort {
	aborts := []Abort{}
	for _, seen := range s.trim() {
		aborts = append(aborts, judge(seen.end, seen.warning, redact))
	}
	slices.SortFunc(aborts, newestFirst)
	return aborts
}
