package pasted

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/redact"
)

// Limits on a zip.
const (
	maxPipedZip = 32 << 20 // it is held in memory
	maxEntries  = 100
	maxUnpacked = 1 << 30
)

// readZip reads each text in a zip. file is what buffered has begun to read.
func readZip(file, buffered io.Reader, redactor *redact.Redactor) ([]cause.Source, error) {
	archive, err := openZip(file, buffered)
	if err != nil {
		return nil, fmt.Errorf("the zip cannot be read: %w", err)
	}
	entries := slices.DeleteFunc(archive.File, func(f *zip.File) bool { return !tellsOfFailure(f.Name) })
	var size uint64
	for _, entry := range entries {
		size += min(entry.UncompressedSize64, maxUnpacked+1) // package zip reads no more than is declared
	}
	if len(entries) > maxEntries || size > maxUnpacked {
		return nil, fmt.Errorf("the zip holds over %d files or %d GiB; unpack it and name the logs", maxEntries, maxUnpacked>>30)
	}
	var sources []cause.Source
	for _, entry := range entries {
		found, err := readEntry(entry, redactor)
		if err != nil && !errors.Is(err, ErrBinary) && !errors.Is(err, ErrEmpty) {
			return nil, fmt.Errorf("%q in the zip: %w", entry.Name, err)
		}
		sources = append(sources, found...)
	}
	if len(sources) == 0 {
		return nil, errors.New("the zip holds no log, report or other text")
	}
	return sources, nil
}

func openZip(file, buffered io.Reader) (*zip.Reader, error) {
	if f, ok := file.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return zip.NewReader(f, info.Size())
		}
	}
	data, err := io.ReadAll(io.LimitReader(buffered, maxPipedZip+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxPipedZip {
		return nil, fmt.Errorf("it is piped and larger than %d MiB; name the file instead", maxPipedZip>>20)
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

func readEntry(entry *zip.File, redactor *redact.Redactor) ([]cause.Source, error) {
	r, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return readText(r, redactor)
}

// tellsOfFailure leaves out the parts of a diagnostics zip that describe the config, the host, old updates or the zip itself.
func tellsOfFailure(name string) bool {
	folder, base := path.Split(name)
	return base != "" && path.Base(folder) != "config" && !strings.HasPrefix(name, "__MACOSX/") &&
		!slices.Contains([]string{"manifest.json", "config.json", "host.json", "ledger.json"}, base)
}
