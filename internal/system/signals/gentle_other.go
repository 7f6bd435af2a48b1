//go:build !unix

package signals

import "context"

// Gently has nothing to add: Windows reports a closed console as SIGTERM.
func Gently(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}
