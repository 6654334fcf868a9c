package keeper

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync/atomic"
	"time"
)

// streams holds the pipes between owner and keeper. os/exec's own copying will
// not do: it waits for ever on a Stdin that blocks, and its WaitDelay cuts off
// output that a slow writer has yet to take.
type streams struct {
	ours, theirs []*os.File
	outputs      []*output
}

func (s *streams) pipeTo() (theirs, ours *os.File, err error) {
	if theirs, ours, err = os.Pipe(); err == nil {
		s.theirs, s.ours = append(s.theirs, theirs), append(s.ours, ours)
	}
	return theirs, ours, err
}

func (s *streams) pipeFrom() (theirs, ours *os.File, err error) {
	if ours, theirs, err = os.Pipe(); err == nil {
		s.theirs, s.ours = append(s.theirs, theirs), append(s.ours, ours)
	}
	return theirs, ours, err
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// connect gives the keeper the program's streams, to pass on as they are.
func (s *streams) connect(cmd *exec.Cmd, spec Spec) (err error) {
	cmd.Stdin = spec.Stdin
	if _, isFile := spec.Stdin.(*os.File); !isFile && spec.Stdin != nil {
		theirs, ours, err := s.pipeTo()
		if err != nil {
			return err
		}
		cmd.Stdin = theirs
		go func() {
			_, _ = io.Copy(ours, spec.Stdin) // a program need not read all its input
			_ = ours.Close()
		}()
	}
	if cmd.Stdout, err = s.output(spec.Stdout); err != nil {
		return err
	}
	if reflect.ValueOf(spec.Stderr).Comparable() && spec.Stderr == spec.Stdout {
		cmd.Stderr = cmd.Stdout // one pipe keeps the order, and one writer at a time
		return nil
	}
	cmd.Stderr, err = s.output(spec.Stderr)
	return err
}

// An output copies one pipe to the caller's writer.
type output struct {
	pipe    *os.File
	writing atomic.Bool
	copied  atomic.Int64
	done    chan struct{} // closed when err is set and the writer is no longer used
	err     error
}

func (s *streams) output(w io.Writer) (io.Writer, error) {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w, nil
	}
	theirs, ours, err := s.pipeFrom()
	if err != nil {
		return nil, err
	}
	o := &output{pipe: ours, done: make(chan struct{})}
	s.outputs = append(s.outputs, o)
	go o.copy(w)
	return theirs, nil
}

// copy reads on after the writer fails, so that the program is never blocked.
func (o *output) copy(w io.Writer) {
	defer close(o.done)
	buf := make([]byte, 32<<10)
	for {
		n, err := o.pipe.Read(buf)
		if n > 0 && o.err == nil {
			o.writing.Store(true)
			_, o.err = w.Write(buf[:n])
			o.writing.Store(false)
		}
		o.copied.Add(int64(n))
		if err != nil {
			return
		}
	}
}

// drain finishes the copying once the keeper has exited. A survivor, or an
// outside process that was handed a pipe, may hold it open for ever, so drain
// takes no more than a pipe can hold and waits only briefly for its end.
func (s *streams) drain(proven bool) error {
	const pipeMax, tick = 1 << 20, 20 * time.Millisecond
	for _, o := range s.outputs {
		wait, limit := 100*time.Millisecond, o.copied.Load()+pipeMax
		if proven {
			wait = time.Second
		}
		for wait > 0 && o.copied.Load() <= limit {
			select {
			case <-o.done:
				wait = 0
			case <-time.After(tick):
				if !proven || !o.writing.Load() { // a slow writer loses nothing
					wait -= tick
				}
			}
		}
	}
	closeAll(s.ours)
	var err error
	for _, o := range s.outputs {
		if <-o.done; o.err != nil {
			err = fmt.Errorf("copy the program's output: %w", o.err)
		}
	}
	return err
}
