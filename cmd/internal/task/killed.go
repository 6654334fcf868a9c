package task

// AsItStands returns a task for showing. One whose process was killed is stored as at work until the next worker
// takes it, and is shown as the queued task that it is. Nothing is written.
func (s *Store) AsItStands(t Task) Task {
	if !t.State.Active() || s.Held(string(t.ID)) {
		return t
	}
	// Its worker may have finished since t was read.
	if now, err := s.Get(string(t.ID)); err == nil && !now.Changed().Equal(t.Changed()) {
		return now
	}
	shown := t
	shown.History = nil
	_ = shown.Apply(Requeue, "its process was killed; the next once or watch goes on with it") // every active state allows it
	shown.History, shown.Uncounted = t.History, t.Uncounted || t.Thread.Unbilled
	return shown
}
