package tree

import (
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// BlockSize is how much is compressed as one zstd frame. Frames stand alone,
// so that any file can be read without the rest, and several at once.
const BlockSize = 2 << 20

// maxDecoded bounds what a damaged frame can make us allocate. The index of a large tree is the largest frame.
const maxDecoded = 512 << 20

func workers() int { return min(runtime.GOMAXPROCS(0), 4) }

var (
	encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(BlockSize),
			zstd.WithEncoderConcurrency(workers()), zstd.WithLowerEncoderMem(true))
	})
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(workers()), zstd.WithDecoderMaxMemory(maxDecoded))
	})
)

// A block is on its way from plain to compressed. Its buffers are used again.
type block struct {
	plain, frame []byte
	done         chan struct{}
}

// A packWriter compresses a stream on several cores, at low priority.
type packWriter struct {
	out     io.Writer
	ends    []int64 // where each frame ends in out
	current *block
	pending []*block // oldest first
	work    chan *block
}

func newPackWriter(out io.Writer) (*packWriter, error) {
	enc, err := encoder()
	if err != nil {
		return nil, err
	}
	w := &packWriter{out: out, current: &block{}, work: make(chan *block, workers()+1)}
	for range workers() {
		go osutil.AtLowPriority(func() {
			for b := range w.work {
				b.frame = enc.EncodeAll(b.plain, b.frame[:0])
				close(b.done)
			}
		})
	}
	return w, nil
}

func (w *packWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		take := min(len(p)-n, BlockSize-len(w.current.plain))
		w.current.plain = append(w.current.plain, p[n:n+take]...)
		n += take
		if len(w.current.plain) == BlockSize {
			err = w.send(workers())
		}
	}
	return n, err
}

// send hands over the current block, and writes frames until at most keep are pending.
func (w *packWriter) send(keep int) error {
	if len(w.current.plain) > 0 {
		w.current.done = make(chan struct{})
		w.pending = append(w.pending, w.current)
		w.work <- w.current
	}
	w.current = &block{}
	for len(w.pending) > keep {
		b := w.pending[0]
		<-b.done
		if _, err := w.out.Write(b.frame); err != nil {
			return err
		}
		w.ends = append(w.ends, frameStart(w.ends, len(w.ends))+int64(len(b.frame)))
		w.pending, w.current = w.pending[1:], b
		b.plain = b.plain[:0]
	}
	return nil
}

// flush writes all that is left.
func (w *packWriter) flush() error { return w.send(0) }

// stop ends the workers.
func (w *packWriter) stop() { close(w.work) }

func frameStart(ends []int64, i int) int64 {
	if i == 0 {
		return 0
	}
	return ends[i-1]
}

// A Reader reads the stream at any offset. It serves one goroutine.
type Reader struct {
	in           io.ReaderAt
	ends         []int64
	index        int // of the block in plain
	plain, frame []byte
}

// copyTo writes size bytes of the stream, from offset.
func (r *Reader) copyTo(w io.Writer, offset, size int64) error {
	for size > 0 {
		if err := r.load(int(offset / BlockSize)); err != nil {
			return err
		}
		start := offset % BlockSize
		if start < 0 || start >= int64(len(r.plain)) {
			return ErrDamaged
		}
		n, err := w.Write(r.plain[start:][:min(size, int64(len(r.plain))-start)])
		if err != nil {
			return err
		}
		offset, size = offset+int64(n), size-int64(n)
	}
	return nil
}

func (r *Reader) load(index int) (err error) {
	if r.plain != nil && r.index == index {
		return nil
	}
	if index < 0 || index >= len(r.ends) {
		return ErrDamaged
	}
	start := frameStart(r.ends, index)
	r.index = index
	r.frame, r.plain, err = readFrame(r.in, start, r.ends[index]-start, r.frame, r.plain)
	return err
}

// readFrame decompresses one frame. It uses the two buffers again, and returns them.
func readFrame(in io.ReaderAt, start, size int64, frame, plain []byte) (_, _ []byte, err error) {
	dec, err := decoder()
	if err != nil {
		return nil, nil, err
	}
	if start < 0 || size <= 0 || size > maxDecoded {
		return nil, nil, ErrDamaged
	}
	frame = append(frame[:0], make([]byte, size)...)
	if _, err = in.ReadAt(frame, start); err == nil {
		plain, err = dec.DecodeAll(frame, plain[:0])
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w (%v)", ErrDamaged, err)
	}
	return frame, plain, nil
}
