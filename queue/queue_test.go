package queue

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

type job struct {
	N    int
	Done bool
}

func (j job) Settled() bool { return j.Done }

type fataler interface {
	Helper()
	Fatal(...any)
}

func ok(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newQueue(t *testing.T) *Queue[job] { return New[job](filepath.Join(t.TempDir(), "queue"), 1) }

func put(t fataler, q *Queue[job], id string, j job) {
	t.Helper()
	_, err := q.Update(id, func(item *job, _ bool) error { *item = j; return nil })
	ok(t, err)
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	ok(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		t.Fatalf("files are %q, want %q", got, want)
	}
}

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a", "b", "file")
	ok(t, WriteFile(path, []byte("first, and longer")))
	ok(t, WriteFile(path, []byte("second")))
	if got, _ := os.ReadFile(path); string(got) != "second" {
		t.Errorf("content is %q", got)
	}
	for p, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700, filepath.Join(dir, "a"): 0o700} {
		info, err := os.Stat(p)
		ok(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", p, info.Mode(), want)
		}
	}
	for _, bad := range []string{filepath.Dir(path), filepath.Join(path, "below")} {
		if err := WriteFile(bad, nil); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("writing %s: %v", bad, err)
		}
	}
	wantFiles(t, dir, "a/b/file")
}

func TestReadingCreatesNothing(t *testing.T) {
	q := newQueue(t)
	items, err := q.List()
	ids, idsErr := q.IDs(Open)
	ok(t, errors.Join(err, idsErr, q.Check(), q.PutAll(nil)))
	if _, err := q.Get("a"); !errors.Is(err, fs.ErrNotExist) || len(items)+len(ids) > 0 || q.Held("a") {
		t.Errorf("an empty queue gave %v, %v, %v", err, items, ids)
	}
	if _, err := os.Stat(q.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder: %v", err)
	}
	if _, err := q.List("done"); err == nil {
		t.Error("an unknown lane was accepted")
	}
}

func TestInvalidIDs(t *testing.T) {
	q := newQueue(t)
	for _, id := range []string{"", ".", "..", "../a", "a/b", `a\b`, ".a", "-a", "a b", "a\x00", "é", strings.Repeat("a", 129)} {
		_, getErr := q.Get(id)
		_, takeErr := q.Take(id)
		_, updateErr := q.Update(id, func(*job, bool) error { return nil })
		for _, err := range []error{getErr, takeErr, updateErr, q.Prune(id), q.PutAll(map[string]job{"fine": {}, id: {}})} {
			if err == nil || !strings.Contains(err.Error(), "invalid id") {
				t.Errorf("id %q: %v", id, err)
			}
		}
	}
	if ids, _ := q.IDs(); len(ids) > 0 {
		t.Errorf("stored %q", ids)
	}
}

func TestUpdateWritesOnlyChanges(t *testing.T) {
	q := newQueue(t)
	put(t, q, "a", job{N: 1})
	before, err := os.Stat(q.path(Open, "a"))
	ok(t, err)
	put(t, q, "a", job{N: 1})
	refused := errors.New("refused")
	for _, id := range []string{"a", "b"} {
		if _, err := q.Update(id, func(j *job, _ bool) error { j.Done = true; return refused }); !errors.Is(err, refused) {
			t.Errorf("got %v", err)
		}
	}
	if after, _ := os.Stat(q.path(Open, "a")); !os.SameFile(before, after) {
		t.Error("the file was rewritten")
	}
	wantFiles(t, q.dir, "lock", "open/a.json")
}

func TestBadFilesAreNamedAndLeftAlone(t *testing.T) {
	q := newQueue(t)
	put(t, q, "good", job{N: 7})
	bad := map[string]string{
		"cut": `{"version":1,"it`, "empty": "", "bare": `{"N":1}`, "null": `{"version":1,"item":null}`,
		"type": `{"version":1,"item":{"N":"x"}}`, "newer": `{"version":2,"item":[]}`,
	}
	for id, content := range bad {
		ok(t, WriteFile(q.path(Open, id), []byte(content)))
	}
	ok(t, os.Mkdir(q.path(Open, "folder"), 0o700))
	ok(t, WriteFile(q.path(Settled, "good"), []byte(`{"version":1,"item":{"Done":true}}`)))

	items, err := q.List()
	if !slices.Equal(items, []job{{N: 7}}) || err == nil || q.Check() == nil {
		t.Fatalf("got %v, %v", items, err)
	}
	for _, want := range []string{"folder.json is not a regular file", "good.json repeats", "format 2, above 1"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in: %v", want, err)
		}
	}
	for id, content := range bad {
		_, takeErr := q.Take(id)
		_, updateErr := q.Update(id, func(*job, bool) error { return nil })
		ok(t, q.PutAll(map[string]job{id: {}}))
		for _, err := range []error{err, takeErr, updateErr} {
			if err == nil || !strings.Contains(err.Error(), q.path(Open, id)) {
				t.Errorf("%s is not named in: %v", id, err)
			}
		}
		if got, _ := os.ReadFile(q.path(Open, id)); string(got) != content {
			t.Errorf("%s became %q", id, got)
		}
		if err := q.Prune(id); err == nil {
			t.Errorf("%s was pruned without a word", id)
		}
	}
}

func TestHandEditedFile(t *testing.T) {
	q := newQueue(t)
	text := "{\r\n \"version\": 1,\r\n \"item\": {\"N\": 3}\r\n}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	ok(t, err)
	for _, content := range []string{text, "\uFEFF" + text, wide} {
		ok(t, WriteFile(q.path(Open, "a"), []byte(content)))
		if j, err := q.Get("a"); err != nil || j.N != 3 {
			t.Errorf("%q gave %v, %v", content, j, err)
		}
	}
}

func TestCrashBetweenWriteAndRenameHeals(t *testing.T) {
	for lane, want := range map[Lane]int{Open: 0, Settled: 1} {
		q := newQueue(t)
		put(t, q, "a", job{Done: true})
		ok(t, q.move("a", Settled, Open))
		_, err := writeTemp(q.laneDir(Open), []byte("{"), false)
		ok(t, err)
		if items, err := q.List(lane); err != nil || len(items) != want {
			t.Errorf("%s has %v, %v", lane, items, err)
		}
		wantFiles(t, q.dir, "lock", "settled/a.json")
	}
}

func TestPutAllBacklog(t *testing.T) {
	q := newQueue(t)
	put(t, q, "000", job{N: -1})
	items, want := map[string]job{}, []job{{N: -1}}
	for i := range 4 * bulkSize {
		items[fmt.Sprintf("%03d", i)] = job{i, i%2 == 1}
		if i > 0 && i%2 == 0 {
			want = append(want, job{N: i})
		}
	}
	ok(t, q.PutAll(items))
	settled, _ := q.IDs(Settled)
	if open, err := q.List(Open); err != nil || !slices.Equal(open, want) || len(settled) != 2*bulkSize {
		t.Errorf("open %v, %d settled, %v", open, len(settled), err)
	}
}

func TestModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			ok(t, f.Value.Set(value))
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		q, items, holds := newQueue(t), map[string]job{}, map[string]*Hold{}
		abandoned := map[string]bool{}
		ids, jobs := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.Make[job]()
		defer func() {
			for _, h := range holds {
				ok(rt, h.Release())
			}
		}()
		expect := func(err, want error) {
			if !errors.Is(err, want) {
				rt.Fatalf("got %v, want %v", err, want)
			}
		}
		rt.Repeat(map[string]func(*rapid.T){
			"update": func(rt *rapid.T) {
				id, next := ids.Draw(rt, "id"), jobs.Draw(rt, "job")
				_, err := q.Update(id, func(j *job, exists bool) error {
					if want, has := items[id]; *j != want || exists != has {
						rt.Fatalf("saw %v, %v", *j, exists)
					}
					*j = next
					return nil
				})
				ok(rt, err)
				items[id], abandoned[id] = next, abandoned[id] && !next.Done
			},
			"putAll": func(rt *rapid.T) {
				batch := rapid.MapOf(ids, jobs).Draw(rt, "batch")
				ok(rt, q.PutAll(batch))
				maps.Copy(batch, items)
				items = batch
			},
			"take": func(rt *rapid.T) {
				id := ids.Draw(rt, "id")
				h, err := q.Take(id)
				if _, has := items[id]; !has {
					expect(err, fs.ErrNotExist)
				} else if holds[id] != nil {
					expect(err, ErrHeld)
				} else if ok(rt, err); h.Recovered != abandoned[id] {
					rt.Fatalf("Recovered is %v", h.Recovered)
				} else {
					holds[id], abandoned[id] = h, false
				}
			},
			"release": func(rt *rapid.T) {
				id := ids.Draw(rt, "id")
				if h := holds[id]; h != nil {
					ok(rt, errors.Join(h.Release(), h.Release()))
					delete(holds, id)
				}
			},
			"abandon": func(rt *rapid.T) { // leave what a dead worker leaves
				id := ids.Draw(rt, "id")
				if h := holds[id]; h != nil {
					ok(rt, errors.Join(h.Release(), q.move(id, laneOf(items[id]), Working), os.WriteFile(q.itemLock(id), nil, 0o600)))
					delete(holds, id)
					abandoned[id] = true
				}
			},
			"prune": func(rt *rapid.T) {
				id := ids.Draw(rt, "id")
				if ok(rt, q.Prune(id)); holds[id] == nil && !abandoned[id] && items[id].Settled() {
					delete(items, id)
				}
			},
			"": func(rt *rapid.T) {
				wantIDs, wantItems := map[Lane][]string{}, map[Lane][]job{}
				for _, id := range slices.Sorted(maps.Keys(items)) {
					lane := laneOf(items[id])
					if holds[id] != nil || abandoned[id] {
						lane = Working
					}
					wantIDs[lane], wantItems[lane] = append(wantIDs[lane], id), append(wantItems[lane], items[id])
					if q.Held(id) != (holds[id] != nil) {
						rt.Fatalf("Held(%s) is wrong", id)
					}
				}
				for _, lane := range allLanes {
					gotIDs, idsErr := q.IDs(lane)
					gotItems, err := q.List(lane)
					ok(rt, errors.Join(idsErr, err))
					if !slices.Equal(gotIDs, wantIDs[lane]) || !slices.Equal(gotItems, wantItems[lane]) {
						rt.Fatalf("%s has %v %v, want %v %v", lane, gotIDs, gotItems, wantIDs[lane], wantItems[lane])
					}
				}
				if locks, _ := os.ReadDir(filepath.Dir(q.itemLock("a"))); len(locks) != len(wantIDs[Working]) {
					rt.Fatalf("lock files are %v for %v", locks, wantIDs[Working])
				}
			},
		})
	})
}

func BenchmarkPutAll10000(b *testing.B) {
	items := map[string]job{}
	for i := range 10000 {
		items[fmt.Sprint(i)] = job{i, true}
	}
	for b.Loop() {
		ok(b, New[job](b.TempDir(), 1).PutAll(items))
	}
}

func BenchmarkListIdle(b *testing.B) {
	q := New[job](b.TempDir(), 1)
	put(b, q, "a", job{Done: true})
	for b.Loop() {
		_, err := q.List(Open, Working)
		ok(b, err)
	}
}
