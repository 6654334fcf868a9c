// Package realtest tests the built clawtriage against the real OpenClaw and the
// real coding agents, with only the model scripted. The tests carry the build
// tag "real". Run them with .ci/real, which installs and isolates them.
package realtest
