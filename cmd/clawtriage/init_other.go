//go:build !linux

package main

// initMain has work only in a Linux container.
func initMain() {}
