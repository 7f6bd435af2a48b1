package main

import (
	"context"
	"sync/atomic"
	"time"
)

// A stopper makes sure that a signal ends a command soon, even inside one long transform or a library's call.
type stopper struct {
	// training is true while there are steps that a checkpoint should save. A run then stops by itself, after its step.
	training atomic.Bool
}

// patience is how long a command has to stop by itself.
const patience = 2 * time.Second

// run returns the result of work, or else ctx's error if work has outlasted it. The process must then end.
func (s *stopper) run(ctx context.Context, work func() error) error {
	if s == nil {
		return work()
	}
	result := make(chan error, 1)
	go func() { result <- work() }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	for {
		select {
		case err := <-result:
			return err
		case <-time.After(patience):
			if !s.training.Load() {
				return ctx.Err()
			}
		}
	}
}

func (s *stopper) setTraining(training bool) {
	if s != nil {
		s.training.Store(training)
	}
}
