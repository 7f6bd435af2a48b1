package cpu

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/cpu/fused"
	"github.com/sphaera/sphaera/internal/ir"
)

// Run computes the roots from the leaves' present values.
func (m *Machine) Run() error { return m.eachStep((*step).run) }

// eachStep lends the steps an arena, and stops at the first error.
func (m *Machine) eachStep(visit func(s *step, arena []float64) error) error {
	arena := m.Scratch.Borrow(m.arenaSize)
	defer m.Scratch.GiveBack(arena)
	if m.Spoil {
		fused.Fill(arena, spoilt)
	}
	for _, s := range m.steps {
		if err := visit(s, arena); err != nil {
			return err
		}
		for i := 0; m.Spoil && i < len(s.freed); i++ {
			fused.Fill(arena[s.freed[i].offset:][:s.freed[i].words()], spoilt)
		}
	}
	return nil
}

// spoilt is a NaN in either precision.
var spoilt = math.Float64frombits(math.MaxUint64)

// Rerun is Run for the steps that depend on the given leaves, which must be among [backend.Options.Changing]. It needs
// a complete run before it.
func (m *Machine) Rerun(changed ...*gorgonia.Node) error {
	stale := map[*array]bool{}
	for _, leaf := range changed {
		stale[m.leaves[leaf]] = true
	}
	return m.eachStep(func(s *step, arena []float64) error {
		if !slices.ContainsFunc(s.inputs, func(p place) bool { return stale[p.array] }) {
			return nil
		}
		for _, p := range s.outputs {
			stale[p.array] = true
		}
		return s.run(arena)
	})
}

// keepForReruns makes an array last if a step can need it again without its being made again: if that step depends on
// more of the changing leaves.
func (m *Machine) keepForReruns() {
	if m.Changing == nil {
		return
	}
	sources := map[*array]*big.Int{}
	for i, leaf := range m.Changing {
		sources[m.leaves[leaf]] = new(big.Int).SetBit(new(big.Int), i, 1)
	}
	sourcesOf := func(p place) *big.Int { return cmp.Or(sources[p.array], new(big.Int)) }
	for _, s := range m.steps {
		all := new(big.Int)
		for _, p := range s.inputs {
			all.Or(all, sourcesOf(p))
		}
		for _, p := range s.inputs {
			p.lasts = p.lasts || !p.unread && sourcesOf(p).Cmp(all) != 0
		}
		for _, p := range s.outputs {
			sources[p.array] = all
		}
	}
}

func (s *step) run(arena []float64) error {
	if err := s.guarded(arena); err != nil {
		return &ir.OpError{Op: s.nodes[0].Name, Err: err}
	}
	return nil
}

func (s *step) guarded(arena []float64) (err error) {
	defer ir.Recover(&err)
	s.buffers = s.buffers[:0]
	for _, places := range [][]place{s.outputs, s.inputs} {
		for _, p := range places {
			s.buffers = append(s.buffers, p.in(arena))
		}
	}
	defer clear(s.buffers)
	return s.compute(s.buffers[:len(s.outputs)], s.buffers[len(s.outputs):])
}

// Timed is Run, and reports how long each step took. A step has several nodes if they are fused.
func (m *Machine) Timed(report func(nodes []*ir.Value, took time.Duration)) error {
	return m.eachStep(func(s *step, arena []float64) error {
		start := time.Now()
		err := s.run(arena)
		if err == nil && s.nodes != nil {
			report(s.nodes, time.Since(start))
		}
		return err
	})
}
