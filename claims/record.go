package claims

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// version is the format of the store, its records and receipts.
const version = 1

// A record is a claim as stored: a CRC-32 of its key and body, then JSON.
type record struct {
	Version int `json:"version"`
	Claim
	Nonce  string `json:"nonce,omitempty"` // of the latest launch
	Cgroup cgroup `json:"cgroup,omitzero"` // likewise
}

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
}

func seal(key, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, checksum(key, body)), body...)
}

// unseal decodes a value into v, once its checksum and version are known good.
func unseal(key, value []byte, v any) error {
	if len(value) < crc32.Size || binary.BigEndian.Uint32(value) != checksum(key, value[crc32.Size:]) {
		return errors.New("its checksum does not match")
	}
	body := value[crc32.Size:]
	var f format
	if err := json.Unmarshal(body, &f); err != nil {
		return err
	}
	if f.Version > version {
		return fmt.Errorf("%w (format %d, where this one reads %d)", ErrNewer, f.Version, version)
	}
	return json.Unmarshal(body, v)
}

type format struct {
	Version int `json:"version"`
}

func (r record) encode(key []byte) ([]byte, error) {
	r.Version, r.Note, r.Owner.Liveness, r.Keeper.Liveness = version, "", "", ""
	body, err := json.Marshal(r)
	return seal(key, body), err
}

// decode turns a bad record into a placeholder in the state given, so that it
// hides no other. The only error is ErrNewer.
func decode(id ID, key, value []byte, ifBad State) (record, error) {
	var r record
	err := unseal(key, value, &r)
	if errors.Is(err, ErrNewer) {
		return record{}, err
	}
	if err == nil && (r.ID != id || !slices.Contains(table.States(), r.State) || r.State.Open() != ifBad.Open()) {
		err = errors.New("its ID or state does not fit its place")
	}
	if err != nil {
		r = record{Claim: Claim{
			ID: id, State: ifBad, Resources: []string{}, History: []Transition{},
			Owner: Process{Liveness: boot.Unknown}, Note: "its record is malformed: " + err.Error(),
		}}
	}
	return r, nil
}

// Settled claims are keyed by the time they settled and then by ID, so that
// recent ones can be read and old ones dropped without a scan.
const stampSize = 8

func stamp(t time.Time) []byte {
	if t.Unix() <= 0 {
		return make([]byte, stampSize)
	}
	return binary.BigEndian.AppendUint64(nil, uint64(t.UnixMicro()))
}

func settledKey(c *Claim) []byte {
	at := c.History[len(c.History)-1].Time
	if at.Before(c.Created) { // the clock was set back
		at = c.Created
	}
	return append(stamp(at), c.ID...)
}

// text returns s as JSON would give it back, so that a name that is not valid
// UTF-8 still conflicts with its stored self.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
