package cpu

import (
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu/native"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// A Backend is the CPU. Its fields choose the plain twins that its fast paths are tested against.
type Backend struct {
	// Primitives declines every other kind.
	Primitives bool
	// PlainLayouts keeps every value in the order of its shape, and so folds no sum.
	PlainLayouts bool
	// Spoil fills memory with NaNs when no value should be in it, to expose an op that reads what it must not.
	Spoil bool
}

// Runs is that of [backend.Backend].
func (b Backend) Runs(v *ir.Value) bool { return !b.Primitives && native.Offers(v) }

// A Buffer is the host's memory itself.
type Buffer struct{ value.Buffer }

// Read copies nothing.
func (b Buffer) Read() (value.Buffer, error) { return b.Buffer, nil }

// Release leaves the memory to the collector.
func (Buffer) Release() {}

// Upload copies nothing.
func (Backend) Upload(host value.Buffer) (backend.Buffer, error) { return Buffer{host}, nil }

// Compile returns a [*Machine].
func (b Backend) Compile(p *ir.Program, o backend.Options) (backend.Executable, error) {
	return b.newMachine(p, o)
}

// Machine compiles some roots for those who need no other back end. Each leaf starts with the memory of its value.
func (b Backend) Machine(roots ...*gorgonia.Node) (*Machine, error) {
	p, err := ir.Lower(roots, b.Runs)
	if err != nil {
		return nil, err
	}
	return b.newMachine(p, backend.Options{})
}

// Bytes returns the memory that a machine for the roots would need, with that of its leaves. It takes none of it.
func (b Backend) Bytes(o backend.Options, roots ...*gorgonia.Node) (_ int64, err error) {
	defer ir.Recover(&err)
	p, err := ir.Lower(roots, b.Runs)
	if err != nil {
		return 0, err
	}
	m := b.plan(p, o)
	words := m.arenaSize
	for _, a := range m.arrays {
		if a.lasts {
			words += a.words()
		}
	}
	return wordBytes * int64(words), nil
}
