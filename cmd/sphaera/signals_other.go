//go:build !unix

package main

import "context"

// stopGently has nothing to add: Windows reports a closed console as SIGTERM.
func stopGently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}
