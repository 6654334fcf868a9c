package claims

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/queue"
)

// A Launch is one process tree's ticket, which the owner hands to its keeper.
// The order is what makes a crash at any point safe:
//
//	owner   Lease.NewLaunch, and start the keeper
//	keeper  Launch.Hold, and say so
//	owner   Lease.Begin, and only then say go
//	keeper  run the tree until it is empty; Launch.WriteReceipt; exit
//	owner   Lease.End
type Launch struct {
	Dir   string // where the lock and the receipt go
	Claim ID
	Nonce string
}

type receipt struct {
	Version int       `json:"version"`
	Claim   ID        `json:"claim"`
	Nonce   string    `json:"nonce"`
	Proof   Proof     `json:"proof"`
	Time    time.Time `json:"time"`
}

func (l Launch) lockPath() string    { return l.path(".lock") }
func (l Launch) receiptPath() string { return l.path(".receipt") }

func (l Launch) path(ext string) string {
	return filepath.Join(l.Dir, string(l.Claim)+"."+l.Nonce+ext)
}

// Hold takes the keeper's lock, which shows other PID namespaces that it is
// alive. Call release after the receipt is written.
func (l Launch) Hold() (release func(), err error) {
	lock, err := hold(l.lockPath())
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// WriteReceipt durably records that the launch's tree is empty and will stay so.
func (l Launch) WriteReceipt(proof Proof) error {
	data, err := json.Marshal(receipt{version, l.Claim, l.Nonce, proof, time.Now().UTC()})
	if err == nil {
		err = queue.WriteFile(l.receiptPath(), data)
	}
	if err != nil {
		return fmt.Errorf("write the receipt for claim %s: %w", l.Claim, err)
	}
	return nil
}

func (s *Store) launch(r *record) Launch { return Launch{s.filesDir(), r.ID, r.Nonce} }

// prove copies the latest launch's receipt into r, or says why none counts.
func (s *Store) prove(r *record) error {
	data, err := os.ReadFile(s.launch(r).receiptPath())
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the keeper left no receipt")
	}
	var got receipt
	if err == nil {
		err = json.Unmarshal(data, &got)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the keeper's receipt cannot be read: %w", err)
	case got.Version != version:
		return fmt.Errorf("the keeper's receipt has format %d, not %d", got.Version, version)
	case got.Claim != r.ID || got.Nonce != r.Nonce:
		return errors.New("the receipt belongs to another launch")
	case got.Proof == ProofWeak && s.options.RequireProof:
		return errors.New("the keeper's proof is weak, and strong proof is required")
	case got.Proof != ProofWeak && got.Proof != ProofStrong:
		return errors.New("the keeper's receipt proves nothing")
	}
	r.Proof, r.Emptied = got.Proof, got.Time
	return nil
}
