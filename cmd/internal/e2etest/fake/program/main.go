//go:build unix

// Program is every fake at once. The name that it is run under says which.
package main

import "github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"

func main() { fake.Main() }
