package osutil

// Unwritable knows nothing: only a write would test a Windows ACL.
func Unwritable(string) error { return nil }
