// Package machine runs Gorgonia's differentiator and TapeMachine behind guards.
package machine

import (
	"errors"
	"fmt"
	"sync"

	"gorgonia.org/gorgonia"
)

// A Machine computes some nodes of a graph, and nothing that they do not need.
type Machine struct {
	vm    gorgonia.VM
	graph *gorgonia.ExprGraph
}

// ErrCollision means that two nodes have one hash, which Gorgonia would miscompile.
// Building the graph again gives the library's ops new hashes.
var ErrCollision = errors.New("two nodes of the graph have the same hash")

// compiling guards the global constants that Gorgonia writes to while it differentiates.
var compiling sync.Mutex

// Grad is [gorgonia.Grad] with an error in place of its panics.
func Grad(cost *gorgonia.Node, wrt ...*gorgonia.Node) (gradients gorgonia.Nodes, err error) {
	compiling.Lock()
	defer compiling.Unlock()
	defer Recover(&err)
	return gorgonia.Grad(cost, wrt...)
}

// Compile returns the machine that computes the roots.
func Compile(roots ...*gorgonia.Node) (m *Machine, err error) {
	compiling.Lock()
	defer compiling.Unlock()
	defer Recover(&err)
	needed := roots[0].Graph().ExactSubgraphRoots(roots...)
	seen := map[uint32]bool{}
	for _, node := range needed.AllNodes() {
		if seen[node.Hashcode()] {
			return nil, ErrCollision
		}
		seen[node.Hashcode()] = true
	}
	return &Machine{gorgonia.NewTapeMachine(needed, gorgonia.WithEngine(engine{})), needed}, nil
}

// Rebuilding calls build again while it meets [ErrCollision], a few times at most.
func Rebuilding[Built any](build func() (Built, error)) (Built, error) {
	for attempt := 1; ; attempt++ {
		if built, err := build(); attempt == 4 || !errors.Is(err, ErrCollision) {
			return built, err
		}
	}
}

// Run computes the roots from the inputs' present values.
func (m *Machine) Run() error {
	// Without this, a second run does nothing and says nothing.
	m.vm.Reset()
	err := m.vm.RunAll()
	if err == nil {
		return nil
	}
	var opError *OpError
	if errors.As(cause(err), &opError) {
		return opError
	}
	return err
}

// cause takes off the machine's outer error, which has no Unwrap.
func cause(err error) error {
	if contextual, ok := err.(interface{ Err() error }); ok {
		return contextual.Err()
	}
	return err
}

// An OpError is an op's failure at run time. Run returns it without the machine's dump of its registers.
type OpError struct {
	Op  string
	Err error
}

func (e *OpError) Error() string { return e.Op + ": " + e.Err.Error() }
func (e *OpError) Unwrap() error { return e.Err }

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("panic: %w", cause)
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
}
