package guard

import "errors"

func checkShell(*scope, string, string) error { return errors.New("commands cannot be judged") }
