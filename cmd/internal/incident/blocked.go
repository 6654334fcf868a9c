package incident

// A BlockedError is trouble of our own that kept a run from taking an incident further.
type BlockedError struct {
	ID  ID // "" if it holds up every incident
	Err error
}

func (e *BlockedError) Error() string { return e.Err.Error() }

func (e *BlockedError) Unwrap() error { return e.Err }

// Blocked marks err, if there is one, as holding up one incident.
func Blocked(id ID, err error) error {
	if err == nil {
		return nil
	}
	return &BlockedError{ID: id, Err: err}
}

// AllBlocked marks err, if there is one, as holding up every incident.
func AllBlocked(err error) error { return Blocked("", err) }

// Obstacle returns the part of a run's error that holds up the incident, or nil.
func Obstacle(err error, id ID) error {
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case *BlockedError:
		if e.ID == "" || e.ID == id {
			return e.Err
		}
	case interface{ Unwrap() error }:
		return Obstacle(e.Unwrap(), id)
	case interface{ Unwrap() []error }:
		for _, joined := range e.Unwrap() {
			if found := Obstacle(joined, id); found != nil {
				return found
			}
		}
	}
	return nil
}
