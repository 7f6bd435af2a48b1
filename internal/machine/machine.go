// Package machine runs a graph of the library's own ops.
//
// It stands in for Gorgonia's TapeMachine, whose compiler takes quadratic time and which cannot fuse ops.
// Chains of elementwise ops and reductions become single steps, and a reshape costs nothing.
// An inner value has its memory from the step that makes it to the last one that reads it, and has its channels last if all those can work with that.
package machine

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/expr"
	"github.com/sphaera/sphaera/internal/peek"
)

// A Machine computes some nodes of a graph, and nothing that they do not need.
type Machine struct {
	Options
	nodes gorgonia.Nodes
	steps []*step
	// arrays are those of the leaves, the constants and the results that steps store: one for each part of a node's result.
	arrays map[*gorgonia.Node][]*array
	// kept has what ops leave for their gradients.
	kept    map[*gorgonia.Node]*array
	results []place
	// arenaSize is in words of 8 bytes.
	arenaSize int
}

// Options may be zero.
type Options struct {
	// Arenas may be shared with other machines.
	Arenas *Arenas
	// Changing are the leaves that [Machine.Rerun] may be given.
	Changing gorgonia.Nodes
	// BFloat16 tells the ops that can to take their matrix products in that format.
	BFloat16 bool
	// PlainLayouts keeps every value in the order of its shape, and so folds no sum. It is the twin that the other layouts are tested against.
	PlainLayouts bool
	// Spoil fills memory with NaNs when no value should be in it, to expose an op that reads what it must not.
	Spoil bool
}

// An array either lasts, and has a buffer of its own, or lies at an offset in the arena.
type array struct {
	dtype  tensor.Dtype
	count  int
	lasts  bool
	buffer expr.Buffer
	offset int
	// isKept says that it is no node's result, but what an op leaves for its gradients.
	isKept bool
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

func (p place) in(arena []float64) expr.Buffer {
	if p.lasts {
		return p.buffer.Part(p.first, p.length)
	}
	return expr.Over(arena[p.offset:], p.dtype, p.count).Part(p.first, p.length)
}

// Compile is [Options.Compile] with the zero options.
func Compile(roots ...*gorgonia.Node) (*Machine, error) { return Options{}.Compile(roots...) }

// Compile returns the machine for the roots. Each leaf starts with the memory of its value.
//
// What only the last root needs runs last. So a loss should come after its gradients: adding it up
// then does not cut a chain that goes on from the forward pass into the backward one.
func (o Options) Compile(roots ...*gorgonia.Node) (m *Machine, err error) {
	defer expr.Recover(&err)
	for _, node := range expr.Ancestors(nil, roots...) {
		switch op := expr.OpOf(node); {
		case op == nil && node.Op() != nil:
			return nil, fmt.Errorf("the stock op %v cannot run here", node.Op())
		case op != nil && op.UseBFloat16 != nil && o.BFloat16:
			op.UseBFloat16()
		}
	}
	m = o.plan(roots)
	if err := m.loadFixed(); err != nil {
		return nil, err
	}
	for _, s := range m.steps {
		for _, p := range s.outputs {
			if p.lasts {
				p.buffer = expr.NewBuffer(p.dtype, p.count)
			}
		}
		s.compute = s.newCompute()
	}
	m.Arenas = cmp.Or(m.Arenas, &Arenas{})
	m.Arenas.enrol(m)
	return m, nil
}

// Bytes returns the memory that a machine for the roots would need, with that of its leaves. It takes none of it.
func (o Options) Bytes(roots ...*gorgonia.Node) int64 {
	m := o.plan(roots)
	words := m.arenaSize
	for _, arrays := range m.arrays {
		for _, a := range arrays {
			if a.lasts {
				words += a.words()
			}
		}
	}
	return wordBytes * int64(words)
}

// plan works out the steps, and where each array lies.
func (o Options) plan(roots gorgonia.Nodes) *Machine {
	m := &Machine{Options: o, nodes: inOrder(roots), arrays: map[*gorgonia.Node][]*array{}, kept: map[*gorgonia.Node]*array{}}
	for _, node := range m.nodes {
		if op := expr.OpOf(node); op == nil || op.Constant {
			m.arraysFor(node)[0].lasts = true
		}
	}
	groups := schedule(m.nodes)
	stored := storedNodes(groups, roots)
	for _, group := range groups {
		m.steps = append(m.steps, m.newStep(group, stored))
	}
	m.placeResults(roots)
	if !o.PlainLayouts {
		chooseLayouts(m.steps)
		m.steps = withFoldedSums(m.steps)
	}
	m.keepForReruns()
	m.steps = withRecomputation(m.steps)
	m.arenaSize = layOut(m.steps)
	return m
}

func inOrder(roots gorgonia.Nodes) gorgonia.Nodes {
	last, early := len(roots)-1, map[*gorgonia.Node]bool{}
	nodes := expr.Ancestors(nil, roots[:last]...)
	for _, node := range nodes {
		early[node] = true
	}
	return append(nodes, expr.Ancestors(func(node *gorgonia.Node) bool { return early[node] }, roots[last])...)
}

// storedNodes marks the nodes that need memory. A chain stores only what is read outside it.
func storedNodes(groups []gorgonia.Nodes, roots gorgonia.Nodes) map[*gorgonia.Node]bool {
	stored := map[*gorgonia.Node]bool{}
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

// loadFixed finds the memory of the leaves, and computes the constants.
func (m *Machine) loadFixed() (err error) {
	for _, node := range m.nodes {
		switch op := expr.OpOf(node); {
		case op == nil:
			if m.arrays[node][0].buffer, err = expr.Read(node.Value(), node.Dtype()); err != nil && node.Value() != nil {
				return fmt.Errorf("input %q: %w", node.Name(), err)
			}
		case op.Constant:
			a := m.arrays[node][0]
			a.buffer = expr.NewBuffer(a.dtype, a.count)
			if err := op.Compute(a.buffer, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func partsOf(node *gorgonia.Node) []expr.Part {
	if op := expr.OpOf(node); op != nil && op.Parts != nil {
		return op.Parts
	}
	return []expr.Part{{Count: size(node.Shape())}}
}

// arraysFor makes the arrays of a node's result.
func (m *Machine) arraysFor(node *gorgonia.Node) []*array {
	for _, part := range partsOf(node) {
		m.arrays[node] = append(m.arrays[node], &array{dtype: node.Dtype(), count: part.Count})
	}
	return m.arrays[node]
}

func (m *Machine) placeOf(node *gorgonia.Node) place {
	p := place{length: size(node.Shape())}
	for op := expr.OpOf(node); op != nil && op.View; op = expr.OpOf(node) {
		node, p.first = peek.Inputs(node)[0], p.first+op.Offset
	}
	parts := partsOf(node)
	i := slices.IndexFunc(parts, func(part expr.Part) bool { return p.first < part.Offset+part.Count })
	p.array, p.first = m.arrays[node][i], p.first-parts[i].Offset
	return p
}

// placeResults gives each root memory that lasts, and that the caller may change. For most that is their own array, and the others get a copy.
func (m *Machine) placeResults(roots gorgonia.Nodes) {
	taken := map[*array][]place{}
	for _, root := range roots {
		p, op := m.placeOf(root), expr.OpOf(owner(root))
		overlaps := slices.ContainsFunc(taken[p.array], func(other place) bool {
			return other.first < p.first+p.length && p.first < other.first+other.length
		})
		if op == nil || op.Constant || overlaps {
			copied := whole(&array{dtype: root.Dtype(), count: p.length})
			m.steps = append(m.steps, &step{inputs: []place{p}, outputs: []place{copied}, newCompute: func() compute { return copyResult }})
			p = copied
		}
		p.lasts = true
		m.results, taken[p.array] = append(m.results, p), append(taken[p.array], p)
	}
}

func copyResult(outputs, inputs []expr.Buffer) error {
	outputs[0].CopyFrom(inputs[0])
	return nil
}

// Result returns the memory of root i, which each run fills again.
func (m *Machine) Result(i int) expr.Buffer { return m.results[i].in(nil) }

// Bind makes a leaf read other memory from now on. It does nothing if the roots do not need that leaf.
func (m *Machine) Bind(leaf *gorgonia.Node, to expr.Buffer) {
	for _, a := range m.arrays[leaf] {
		a.buffer = to
	}
}
