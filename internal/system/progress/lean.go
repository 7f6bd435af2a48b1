//go:build lean

// Package progress draws nothing in this build, since the library of the bar links a web server.
package progress

import "io"

// A Bar is never made.
type Bar struct{}

// On returns nil, as it does for what is no terminal.
func On(io.Writer) *Bar { return nil }

// Show does nothing.
func (*Bar) Show(int, int, string) {}

// Clear does nothing.
func (*Bar) Clear() {}
