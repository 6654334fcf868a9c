package check

import "io/fs"

// access measures nothing: a mode says nothing about a Windows ACL, and only a write would.
func access(string, fs.FileInfo) (owner string, writable, ok bool) { return "", false, false }

func readOnlyMount(string) bool { return false }

func launcherDir(prefix string) string { return prefix }
