package triage

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"runtime"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

const (
	formatVersion = 1
	// maxReason bounds the text that says why something is missing.
	maxReason = 400
)

type manifest struct {
	Version     int       `json:"version"`
	GeneratedAt time.Time `json:"generatedAt"`
	Clawtriage  string    `json:"clawtriageVersion"`
	OpenClaw    string    `json:"openclawVersion,omitempty"`
	Node        string    `json:"node,omitempty"`
	Platform    string    `json:"platform"`
	Arch        string    `json:"arch"`
	Contents    []content `json:"contents"`
	Missing     []gap     `json:"missing"`
}

type content struct {
	Path  string `json:"path"`
	Bytes int    `json:"bytes"`
}

type gap struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}

func newManifest(version string, report check.Report) manifest {
	return manifest{
		Version: formatVersion, GeneratedAt: report.Time, Clawtriage: version, OpenClaw: report.Version,
		Node: report.NodeVersion, Platform: runtime.GOOS, Arch: runtime.GOARCH, Missing: []gap{},
	}
}

// pack is the only way into the zip, and redacts all that passes.
func pack(in *openclaw.Installation, m manifest, parts []part) ([]byte, error) {
	files := map[string][]byte{}
	for _, p := range parts {
		if p.err == nil {
			files[p.name], p.err = encode(in, p.data)
		}
		if p.err != nil {
			m.Missing = append(m.Missing, gap{p.name, in.Excerpt(p.err.Error(), maxReason)})
		} else {
			m.Contents = append(m.Contents, content{p.name, len(files[p.name])})
		}
	}
	const manifestName = "manifest.json"
	var err error
	if files[manifestName], err = encode(in, m); err != nil {
		return nil, fmt.Errorf("cannot write the manifest: %w", err)
	}

	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, c := range append([]content{{Path: manifestName}}, m.Contents...) {
		header := &zip.FileHeader{Name: c.Path, Method: zip.Deflate, Modified: m.GeneratedAt}
		header.SetMode(0o600)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(files[c.Path])
		}
		if err != nil {
			return nil, fmt.Errorf("cannot pack %s: %w", c.Path, err)
		}
	}
	if err := archive.Close(); err != nil {
		return nil, fmt.Errorf("cannot pack the zip: %w", err)
	}
	return out.Bytes(), nil
}

func encode(in *openclaw.Installation, data any) ([]byte, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(data); err != nil {
		return nil, err
	}
	return in.Redactor().JSON(text.Bytes())
}
