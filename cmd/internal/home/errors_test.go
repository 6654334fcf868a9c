package home

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/clawtriage/clawtriage/fsm"
)

func TestDropRefusalKeepsWhatIsJoinedToIt(t *testing.T) {
	refused := &fsm.RefusedError{State: "dismissed"}
	for _, c := range []struct{ err, want error }{
		{nil, nil},
		{refused, nil},
		{fmt.Errorf("start: %w", errors.Join(refused, refused)), nil},
		{fs.ErrPermission, fs.ErrPermission},
		{errors.Join(refused, fs.ErrPermission), fs.ErrPermission},
		{fmt.Errorf("start: %w", errors.Join(fs.ErrPermission, fmt.Errorf("again: %w", refused))), fs.ErrPermission},
	} {
		if got := DropRefusal(c.err); !errors.Is(got, c.want) || errors.Is(got, refused) {
			t.Errorf("%v: got %v, want %v", c.err, got, c.want)
		}
	}
}
