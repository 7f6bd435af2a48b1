package graph

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// No op has a generator with a state. A random value follows from its place in a row and from that row's seed, and the
// seeds are inputs of the graph. They follow from a seed of the user's, the layer's name, a counter and the row.

// Noise returns standard normal values, which are new on each run of a step and each call of Predict. A shape
// (batch, ...) gives each sample its own, and one without the batch axis gives values that the samples share.
// See [Model.Seeded].
func (s *Scope) Noise(name string, shape ...int) *Node {
	s = s.In(name)
	if len(shape) == 0 {
		s.Failf("Noise needs a shape (batch, ...)")
	}
	return s.Must(ops.Noise(s.Seeds(shape[0]).raw, shape...))
}

// Seeds returns a seed for each sample, as [ops.Dropout] takes them. They depend on the
// model's seed, the scope's name and the step's draw: see [Step.SetDraw].
func (s *Scope) Seeds(batch int) *Node { return s.Must(s.seeds(s, batch)) }

// Seeded returns the same model, on the same parameters, with noise of its own for Predict. That is new in each call.
// It follows from the seed, the number of earlier calls on the returned model, and each sample's place in the call:
//
//	members, err := model.Seeded(7).Predict(starts)
//
// So neither the batch size nor other callers change it. A new model's noise follows from its own seed in that way.
func (m *Model[T]) Seeded(seed uint64) *Model[T] {
	if m == nil {
		return nil
	}
	seeded := *m
	seeded.noise = &noiseSource{seed: seed}
	return &seeded
}

// A noiseSource numbers the calls of Predict.
type noiseSource struct {
	seed  uint64
	calls atomic.Uint64
}

func (n *noiseSource) nextCall() (key uint64) { return keyOf(n.seed, n.calls.Add(1)) }

// keyOf hashes two numbers into one.
func keyOf(key, counter uint64) uint64 {
	// A new PCG's first result is its state, stepped once and scrambled. Two rounds leave no trace of a counter.
	return rand.NewPCG(rand.NewPCG(key, counter).Uint64(), counter).Uint64()
}

// seedCount is the number of whole numbers that are exact in float32.
const seedCount = 1 << 24

// A seedInput is one call of Scope.Seeds.
type seedInput[T sphere.Float] struct {
	layer  string
	node   *gorgonia.Node
	data   []T
	stream uint64
}

func (b *build[T]) seeds(s *Scope, batch int) (*gorgonia.Node, error) {
	name := s.qualify("seeds")
	node, data, err := b.leaf(name, []int{batch})
	// The count tells apart the uses of one scope.
	input := seedInput[T]{s.path, node, data, hashOf(fmt.Sprint(name, len(b.drawn)))}
	input.drawForStep(b.parameters.seed, 0, 0)
	b.drawn = append(b.drawn, input)
	return node, err
}

// drawForStep gives the seeds of a step's rows from first on. Stored runs resume with these very numbers.
func (s seedInput[T]) drawForStep(seed, draw uint64, first int) {
	source := rand.NewPCG(seed^s.stream, draw)
	for range first {
		source.Uint64()
	}
	for i := range s.data {
		s.data[i] = T(source.Uint64() % seedCount)
	}
}

// drawForCall is drawForStep for Predict, which has any number of rows and so cannot pass over the earlier ones.
func (s seedInput[T]) drawForCall(call uint64, first int) {
	key := keyOf(call, s.stream)
	for i := range s.data {
		s.data[i] = T(keyOf(key, uint64(first+i)) % seedCount)
	}
}
