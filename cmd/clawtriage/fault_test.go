//go:build unix

package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (w *world) own(elem ...string) string { return w.home(".clawtriage", filepath.Join(elem...)) }

// rewriteClaims edits the stored records of a bucket, and gives them valid checksums.
func (w *world) rewriteClaims(bucket string, edit func(key, body []byte) (newKey, newBody []byte)) {
	db := must(bolt.Open(w.own("claims.db"), 0o600, &bolt.Options{NoSync: true}))
	defer db.Close()
	must(0, db.Update(func(tx *bolt.Tx) error {
		b, records := tx.Bucket([]byte(bucket)), map[string][]byte{}
		must(0, b.ForEach(func(key, value []byte) error { records[string(key)] = bytes.Clone(value); return nil }))
		for old, value := range records {
			key, body := edit([]byte(old), value[crc32.Size:])
			must(0, b.Delete([]byte(old)))
			must(0, b.Put(key, append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(slices.Concat(key, body))), body...)))
		}
		return nil
	}))
}

// Invariants 3 and 4: a damaged claim store launches nothing and is not replaced, and failures are still diagnosed.
func TestFaultInTheClaimStore(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	w.run("once")
	path := w.own("claims.db")
	sound := read(path)
	for name, damaged := range map[string]string{
		"emptied":   "",
		"truncated": sound[:2*os.Getpagesize()+100],
		"flipped":   strings.ReplaceAll(sound, `{"version":1}`, `{"version":0}`),
	} {
		write(path, damaged)
		w.fail(w.captured("invalid-config"))
		out := w.start("once", "--repair").wait(1)
		wantText(t, out, "damaged", path, "an update failed", "invalid-config")
		if read(path) != damaged || strings.Count(out, "is damaged") != 1 {
			t.Fatalf("%s: want the store untouched, and its fault said once:\n%s", name, out)
		}
		wantText(t, w.start("debug", "check").wait(1), "damaged")
	}
	w.wantChanges()
	w.wantLaunches(0)

	must(0, os.Rename(path, path+".aside")) // as the error advises
	must(0, os.Rename(w.own("claims"), w.own("claims.aside")))
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)
}

// Invariant 4: a damaged incident is named and kept, earns no attempt, and holds up no other.
func TestFaultInAQueueItem(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Fix: true})
	w.run("once")
	id := string(w.newest().ID)
	path := w.own("queue/open", id+".json")
	sound := read(path)
	flip := func(text string) string { // the lowest bit of the last letter
		end := strings.Index(sound, text) + len(text) - 1
		return sound[:end] + string(sound[end]^1) + sound[end+1:]
	}
	for name, damaged := range map[string]string{
		"truncated": sound[:len(sound)/2], "state": flip(`"state":"handed`), "key": flip(`"state`),
		"id": flip(`"id":"` + id), "installation": flip(`"installation`),
	} {
		write(path, damaged)
		wantText(t, w.start("once", "--repair").wait(1), path, "is damaged")
		if read(path) != damaged {
			t.Fatalf("%s: the item was moved or rewritten", name)
		}
	}
	wantText(t, w.start("debug", "check").wait(1), path)
	w.wantChanges()
	w.wantLaunches(0)

	w.fail(w.captured("invalid-config"))
	wantText(t, w.start("once", "--repair").wait(1), path, "an update failed", "is repaired")
}

// Invariants 1 and 2: with every lock file deleted under a live repair, no second tree starts.
func TestFaultOfDeletedLocks(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true, Fix: true})
	owner := w.start("once", "--repair")
	w.launch(1)
	c := w.claims()[0]
	for _, pattern := range []string{"claims.lock", "claims/*.owner.lock", "claims/*.lock", "queue/lock", "queue/locks/*.lock", "*/*/intake.lock"} {
		locks := must(filepath.Glob(w.own(pattern)))
		if len(locks) == 0 {
			t.Fatalf("no lock file matches %s", pattern)
		}
		for _, path := range locks {
			must(0, os.Remove(path))
		}
		w.quiet("once", "--repair")
	}
	wantText(t, w.start("debug", "release", string(c.ID)).wait(1), "is alive")
	w.want(incident.Working, 1)
	w.release(1)
	owner.wait(0)
	w.want(incident.Repaired, 1)
	w.wantClaim(claims.Released)
	w.wantLaunches(1)
}

// Invariant 1: nor does a task get a second worker.
func TestFaultOfATasksDeletedLocks(t *testing.T) {
	t.Parallel()
	w := taskWorld(t, turn{Block: true, Say: finish.Say})
	w.run("auto", "--detach", "do some work")
	owner := w.start("once")
	w.launch(1)
	for _, pattern := range []string{"claims.lock", "claims/*.lock", "*/lock", "*/*/lock", "*/locks/*.lock", "*/*/locks/*.lock"} {
		for _, path := range must(filepath.Glob(w.own(pattern))) {
			must(0, os.Remove(path))
		}
	}
	w.run("once")
	w.release(1)
	wantText(t, owner.wait(0), "is done")
	w.wantLaunches(1)
}

// Invariants 2 and 5: an openclaw that never answers is killed, and is neither a failed check nor a passed one.
func TestFaultOfAHungOpenClaw(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"--version", "doctor --lint"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.fail(w.captured("invalid-config"))
			w.configure(map[string]any{"checks.timeoutSec": 0.5})
			write(w.fake("hang"), command)
			wantText(t, w.run("once", "--repair"), "invalid-config", "no answer in time")
			w.want(incident.HandedOff, 0, "no check is known to fail")
			w.wantClaim(claims.Released)
			w.wantChanges()
			w.wantLaunches(0)
			var hung boot.Instance
			// On a busy machine the limit may pass before the command is up.
			if json.Unmarshal([]byte(read(w.fake("hung"))), &hung) == nil && !gone(hung) {
				t.Errorf("pid %d survived", hung.PID)
			}
		})
	}
}
