//go:build unix

// Package fake plays the programs at clawtriage's edge: OpenClaw, Node, npm, systemctl and the agents.
// A test starts them many times, so this package imports nothing that is slow to start.
package fake

import (
	"os"
	"path/filepath"
)

// Programs maps the name of each fake to its main function.
var Programs = map[string]func(){
	"node":      fakeNode, // which also plays openclaw, a script
	"npm":       fakeNPM,
	"systemctl": fakeSystemctl,
	"claude":    func() { fakeAgent("claude") },
	"codex":     func() { fakeAgent("codex") },
	"linger":    linger,
}

// Main plays the program whose name this process was run under.
func Main() {
	play, ok := Programs[filepath.Base(os.Args[0])]
	if !ok {
		exitWith("no fake is called " + os.Args[0])
	}
	play()
}
