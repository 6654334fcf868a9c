package triage

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Limits on stability records.
const (
	maxRecords     = 5
	maxRecordBytes = 5 << 20
)

func configPart(in *openclaw.Installation) part {
	config, err := in.WrittenConfig()
	return part{name: "config.json", err: err, data: struct {
		Path     string          `json:"path"`
		Counts   openclaw.Counts `json:"counts"`
		Settings any             `json:"settings"`
	}{in.ConfigPath, config.Counts(), harmless.Config(config)}}
}

func answerPart(name string, s openclaw.Answer) part {
	if s.Err != nil {
		return part{name: name, err: s.Err}
	}
	data, err := filterJSON(s.JSON)
	return part{name: name, data: data, err: err}
}

func filterJSON(text []byte) (any, error) {
	var tree any
	if json.Unmarshal(text, &tree) != nil {
		return nil, errors.New("it is not valid JSON") // the parser's error would quote it
	}
	return harmless.Answer(tree), nil
}

type stabilityRecord struct {
	File   string `json:"file"`
	Record any    `json:"record,omitempty"`
	Error  string `json:"error,omitempty"`
}

func stabilityPart(in *openclaw.Installation) part {
	p, paths := part{name: "stability.json"}, in.StabilityFiles()
	if len(paths) == 0 {
		p.err = errors.New("the Gateway has left no stability record")
		return p
	}
	var newest []stabilityRecord
	for _, path := range paths[max(0, len(paths)-maxRecords):] {
		r := stabilityRecord{File: filepath.Base(path)}
		text, err := osutil.ReadText(path, maxRecordBytes)
		if err == nil {
			r.Record, err = filterJSON(text)
		}
		if err != nil {
			r.Error = in.Excerpt(err.Error(), maxReason)
		}
		newest = append(newest, r)
	}
	p.data = struct {
		Total  int               `json:"total"`
		Newest []stabilityRecord `json:"newest"`
	}{len(paths), newest}
	return p
}
