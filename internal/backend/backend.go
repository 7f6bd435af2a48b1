// Package backend says what runs a program of package ir.
// Its folders have the implementations, and one suite of tests for them all.
package backend

import (
	"sync/atomic"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// A Backend compiles programs, and owns the memory that they work on. It is safe for concurrent use.
type Backend interface {
	// Runs reports whether the back end takes an op that is no primitive as it is.
	// If not, it gets the op's decomposition.
	Runs(v *ir.Value) bool
	Compile(p *ir.Program, o Options) (Executable, error)
	// Upload returns a buffer with the given values. One that works on the host may go on using their very memory.
	Upload(host value.Buffer) (Buffer, error)
}

// Options may be zero.
type Options struct {
	// BFloat16 rounds the factors of the products for which [ir.RoundsFactors] holds.
	BFloat16 bool
	// Batched are the inputs whose first axis has the samples, which several devices may share.
	Batched gorgonia.Nodes
	// Changing are the inputs that a [Rerunner] may be told of.
	Changing gorgonia.Nodes
	// Scratch, if set, is shared by programs that mostly take turns, so that they can share their working memory.
	Scratch *Scratch
}

// A Buffer is values that need not be in the host's memory.
type Buffer interface {
	// Read returns them in the host's memory. They stay valid until a run changes the buffer.
	Read() (value.Buffer, error)
	// Release says that whoever uploaded it has done with it. It lasts for as long as it is bound.
	Release()
}

// An Executable is a compiled program. It serves one run at a time.
type Executable interface {
	// Bind gives an input or an [ir.Setting] its buffer, from now on. It does nothing if the program has no use for
	// that node. A nil buffer lets go of the last one.
	Bind(leaf *gorgonia.Node, to Buffer)
	// Run computes the results, and makes the program's updates in the buffers that are bound to their targets.
	Run() error
	// Result returns the buffer of result i, which each run fills again.
	Result(i int) Buffer
}

// A Rerunner is an [Executable] that can compute only what depends on some inputs. It needs a complete run before that.
type Rerunner interface {
	Rerun(changed ...*gorgonia.Node) error
}

// A Forwarder is a [Backend] that gains by getting an array while it is still busy with an earlier run.
type Forwarder interface {
	// SendAhead makes the next Upload of that very array cost nothing.
	// The array must not change until that, or until withdraw is called.
	SendAhead(host value.Buffer) (withdraw func())
}

// Compile lowers the roots for a back end, and compiles them.
func Compile(b Backend, o Options, roots ...*gorgonia.Node) (Executable, error) {
	p, err := ir.Lower(roots, b.Runs)
	if err != nil {
		return nil, err
	}
	return b.Compile(p, o)
}

// Bind uploads values, and binds them to an input.
func Bind(b Backend, e Executable, leaf *gorgonia.Node, host value.Buffer) error {
	buffer, err := b.Upload(host)
	if err == nil {
		e.Bind(leaf, buffer)
		buffer.Release()
	}
	return err
}

var chosen atomic.Pointer[Backend]

// Choose sets the back end of the models that are made from now on. nil is the CPU.
func Choose(b Backend) { chosen.Store(&b) }

// Chosen returns that back end, or nil.
func Chosen() Backend {
	if b := chosen.Load(); b != nil {
		return *b
	}
	return nil
}
