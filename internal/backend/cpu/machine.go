package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu/native"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

// A Machine runs one program.
type Machine struct {
	Backend
	backend.Options
	steps []*step
	// arrays are those of the leaves, the constants and the results that steps store.
	// leaves finds those that can be bound.
	arrays map[*ir.Value]*array
	leaves map[*gorgonia.Node]*array
	// kernels has that of each op which is not fused. saved has what those leave for their gradients.
	kernels map[*ir.Value]*native.Kernel
	saved   map[*ir.Value]*array
	// joints has the gradient ops that one step computes together, by the first of them.
	joints  map[*ir.Value][]*ir.Value
	results []place
	// arenaSize is in words of 8 bytes.
	arenaSize int
}

// An array either lasts, and has a buffer of its own, or lies at an offset in the arena.
type array struct {
	dtype  tensor.Dtype
	count  int
	lasts  bool
	buffer value.Buffer
	offset int
	// isLeaf says that its buffer is the caller's.
	isLeaf bool
	// isSaved says that it is no node's result, but what an op leaves for its gradients.
	isSaved bool
	// channelsLast says that it does not lie in the order of its shape.
	channelsLast bool
}

// A place is a part of an array. A step is handed one that is unread only for its length.
type place struct {
	*array
	first, length int
	unread        bool
}

func whole(a *array) place { return place{array: a, length: a.count} }

func (p place) in(arena []float64) value.Buffer {
	if p.lasts {
		return p.buffer.Part(p.first, p.length)
	}
	return value.Over(arena[p.offset:], p.dtype, p.count).Part(p.first, p.length)
}

func (b Backend) newMachine(p *ir.Program, o backend.Options) (m *Machine, err error) {
	defer ir.Recover(&err)
	m = b.plan(p, o)
	if err := m.loadFixed(p); err != nil {
		return nil, err
	}
	for _, s := range m.steps {
		for _, p := range s.outputs {
			if p.lasts && !p.isLeaf {
				p.buffer = value.NewBuffer(p.dtype, p.count)
			}
		}
		s.compute = s.newCompute()
	}
	m.Scratch = cmp.Or(m.Scratch, &backend.Scratch{})
	backend.Enrol(m.Scratch, m, m.arenaSize)
	return m, nil
}

// plan works out the steps, and where each array lies.
func (b Backend) plan(p *ir.Program, o backend.Options) *Machine {
	m := &Machine{
		Backend: b, Options: o, arrays: map[*ir.Value]*array{}, leaves: map[*gorgonia.Node]*array{},
		kernels: map[*ir.Value]*native.Kernel{}, saved: map[*ir.Value]*array{}, joints: map[*ir.Value][]*ir.Value{},
	}
	needed := slices.Clone(p.Results)
	for _, u := range p.Updates {
		needed = append(needed, u.Value)
	}
	groups := schedule(m.prepare(p.Values))
	stored := storedNodes(groups, needed)
	for _, group := range groups {
		m.steps = append(m.steps, m.newStep(group, stored))
	}
	m.placeResults(p.Results)
	m.placeUpdates(p.Updates)
	if !b.PlainLayouts {
		chooseLayouts(m.steps)
		m.steps = withFoldedSums(m.steps)
	}
	m.keepForReruns()
	m.steps = withRecomputation(m.steps)
	m.arenaSize = layOut(m.steps)
	return m
}

// prepare gives the fixed values their arrays and the other ops their kernels, and returns the values that need a step.
func (m *Machine) prepare(values []*ir.Value) (stepped []*ir.Value) {
	// A pass is known by its op and its upstream gradient.
	firstOfPass := map[[2]*ir.Value]*ir.Value{}
	for _, v := range values {
		_, isView := viewOf(v)
		switch forward := v.Forward(); {
		case isView:
			continue
		case isFixed(v):
			a := m.arrayFor(v)
			_, a.isLeaf = v.Kind.(ir.Input)
			a.lasts, m.leaves[v.Node] = true, a
			continue
		case forward != nil && m.kernels[forward].Joint != nil:
			pass := [2]*ir.Value{forward, v.Inputs[len(v.Inputs)-1]}
			first := cmp.Or(firstOfPass[pass], v)
			firstOfPass[pass], m.joints[first] = first, append(m.joints[first], v)
			if first != v {
				continue
			}
		case forward == nil && !isFusable(v):
			m.kernels[v] = native.For(v)
			if use := m.kernels[v].UseBFloat16; use != nil && m.BFloat16 {
				use()
			}
		}
		stepped = append(stepped, v)
	}
	return stepped
}

func isFixed(v *ir.Value) bool {
	switch v.Kind.(type) {
	case ir.Input, ir.Constant, ir.Setting:
		return true
	}
	return false
}

// viewOf reports whether a value is its first input's memory, and from which place on.
func viewOf(v *ir.Value) (offset int, ok bool) {
	if a, ok := v.Kind.(ir.Arrange); ok {
		return a.Run(v.Shape)
	}
	_, ok = v.Kind.(ir.Reshape)
	return 0, ok
}

// owner returns the value whose memory a view shows, or the value itself if it is no view.
func owner(v *ir.Value) *ir.Value {
	own, _ := ownerAndOffset(v)
	return own
}

func ownerAndOffset(v *ir.Value) (_ *ir.Value, total int) {
	for {
		offset, ok := viewOf(v)
		if !ok {
			return v, total
		}
		v, total = v.Inputs[0], total+offset
	}
}

// storedNodes marks the nodes that need memory. A chain stores only what is read outside it.
func storedNodes(groups [][]*ir.Value, roots []*ir.Value) map[*ir.Value]bool {
	stored := map[*ir.Value]bool{}
	for _, root := range roots {
		stored[owner(root)] = true
	}
	for _, group := range groups {
		for _, input := range outsideInputs(group) {
			stored[owner(input)] = true
		}
	}
	return stored
}

// loadFixed finds the memory of the leaves that have a value, and fills the constants.
func (m *Machine) loadFixed(p *ir.Program) (err error) {
	// Tables are large, and the layers of a model share them.
	tables := map[*float64]value.Buffer{}
	for _, v := range p.Values {
		switch kind := v.Kind.(type) {
		case ir.Input:
			m.arrays[v].buffer, err = value.Read(v.Node.Value(), v.Dtype)
			if err != nil && v.Node.Value() != nil {
				return fmt.Errorf("input %q: %w", v.Name, err)
			}
		case ir.Setting:
			m.arrays[v].buffer = value.NewBuffer(v.Dtype, 1)
		case ir.Constant:
			start := &kind.Values[0]
			if tables[start].Len() != len(kind.Values) {
				tables[start] = value.Converted(kind.Values, v.Dtype)
			}
			m.arrays[v].buffer = tables[start]
		}
	}
	return nil
}

func (m *Machine) arrayFor(v *ir.Value) *array {
	m.arrays[v] = &array{dtype: v.Dtype, count: v.Size()}
	return m.arrays[v]
}

func (m *Machine) placeOf(v *ir.Value) place {
	own, offset := ownerAndOffset(v)
	return place{array: m.arrays[own], first: offset, length: v.Size()}
}

// placeResults gives each root memory that lasts, and that the caller may change. For most that is their own array,
// and the others get a copy.
func (m *Machine) placeResults(roots []*ir.Value) {
	taken := map[*array][]place{}
	for _, root := range roots {
		p := m.placeOf(root)
		overlaps := slices.ContainsFunc(taken[p.array], func(other place) bool {
			return other.first < p.first+p.length && p.first < other.first+other.length
		})
		if isFixed(owner(root)) || overlaps {
			p = m.copied(p, &array{dtype: p.dtype, count: p.length})
		}
		p.lasts = true
		m.results, taken[p.array] = append(m.results, p), append(taken[p.array], p)
	}
}

// copied adds a last step that copies a place to an array.
func (m *Machine) copied(from place, to *array) place {
	run := func(outputs, inputs []value.Buffer) error {
		outputs[0].CopyFrom(inputs[0])
		return nil
	}
	m.steps = append(m.steps, &step{
		inputs:     []place{from},
		outputs:    []place{whole(to)},
		newCompute: func() compute { return run },
	})
	return whole(to)
}

// Result is that of [backend.Executable].
func (m *Machine) Result(i int) backend.Buffer { return Buffer{m.Values(i)} }

// Values returns the memory of result i, which each run fills again.
func (m *Machine) Values(i int) value.Buffer { return m.results[i].in(nil) }

// Bind takes a [Buffer].
func (m *Machine) Bind(leaf *gorgonia.Node, to backend.Buffer) {
	if a := m.leaves[leaf]; a != nil {
		own, _ := to.(Buffer)
		a.buffer = own.Buffer
	}
}
