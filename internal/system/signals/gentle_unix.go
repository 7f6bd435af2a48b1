//go:build unix

package signals

import (
	"context"
	"os/signal"
	"syscall"
)

// Gently is for commands whose work is worth saving. A closed terminal, or the SIGUSR1 that mpirun and Slurm pass on,
// ends the context as Ctrl-C does. A closed pipe only fails the writes to it.
func Gently(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return signal.NotifyContext(ctx, syscall.SIGUSR1)
	}
	return signal.NotifyContext(ctx, syscall.SIGUSR1, syscall.SIGHUP)
}
