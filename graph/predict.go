package graph

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/sphere"
)

const usualBatchSize = 32

// predictors lends graphs to the callers of Predict.
// There are never more than cores to run them, and further callers wait.
type predictors[T sphere.Float] struct {
	start sync.Once
	turns chan struct{}

	lock sync.Mutex
	idle []*predictor[T]
	busy int
	// batchSize is 0 until it is set.
	batchSize int
}

// A predictor has the graphs for one shape of sample, and serves one call at a time.
type predictor[T sphere.Float] struct {
	sampleShapes Shapes
	batchSize    int
	bySize       map[int]*Step[T]
	// division is nil until a call has needed several batches.
	division *division
	// rollout is nil unless it serves one.
	rollout *Rollout[T]
}

func newPredictor[T sphere.Float](sampleShapes Shapes, batchSize int) *predictor[T] {
	return &predictor[T]{sampleShapes: sampleShapes, batchSize: batchSize, bySize: map[int]*Step[T]{}}
}

func (p *predictor[T]) serves(sampleShapes Shapes) bool {
	return maps.EqualFunc(p.sampleShapes, sampleShapes, slices.Equal)
}

// sampleShapes returns the shapes without their batch axis.
func (a Arrays[T]) sampleShapes() Shapes {
	shapes := a.Shapes()
	for name, shape := range shapes {
		shapes[name] = shape[1:]
	}
	return shapes
}

// SetBatchSize sets the most samples that Predict runs at once, which is 32 at first. Memory grows in proportion.
func (m *Model[T]) SetBatchSize(samples int) error {
	if !m.made() {
		return errNoModel
	}
	if samples < 1 {
		return fmt.Errorf("graph: a batch needs at least one sample, got %d", samples)
	}
	m.predictors.lock.Lock()
	defer m.predictors.lock.Unlock()
	m.predictors.batchSize, m.predictors.idle = samples, nil
	return nil
}

// Predict returns the model's output for any number of samples. It runs them in batches if that gives the same result
// as one batch would. So a model whose samples interact gets them all at once. So does one with an op from ops.Apply,
// unless [Model.SetBatchSize] has been called, which vouches that the op treats each sample on its own.
//
// Any number of goroutines may call it at once. As many run as there are cores, and the others wait.
func (m *Model[T]) Predict(samples Array[T]) (Array[T], error) {
	if err := samples.validateBatch(); err != nil {
		return Array[T]{}, fmt.Errorf("graph: %w", err)
	}
	outputs, err := m.PredictNamed(Arrays[T]{inputName: samples})
	if err != nil {
		return Array[T]{}, err
	}
	if len(outputs) != 1 {
		return Array[T]{}, fmt.Errorf("graph: the model has the outputs %q: use PredictNamed",
			slices.Sorted(maps.Keys(outputs)))
	}
	return outputs.Sorted()[0], nil
}

// PredictNamed is [Model.Predict] for several inputs or outputs.
func (m *Model[T]) PredictNamed(inputs Arrays[T]) (Arrays[T], error) {
	if !m.made() {
		return nil, errNoModel
	}
	count, err := inputs.Len()
	if err != nil {
		return nil, fmt.Errorf("graph: the inputs: %w", err)
	}
	p := m.predictors.borrow(inputs)
	defer m.predictors.giveBack(p)
	return m.predictWith(p, inputs, count)
}

func (m *Model[T]) predictWith(p *predictor[T], inputs Arrays[T], count int) (Arrays[T], error) {
	all, call := Arrays[T]{}, m.noise.nextCall()
	whole := p.sizeFor(count) == count || !m.runsInParts(p, inputs)
	for done := 0; done < count; {
		size := p.sizeFor(count - done)
		if whole {
			size = count
		}
		outputs, err := m.predictBatch(p, inputs.part(done, size), call, done)
		if err != nil {
			return nil, err
		}
		for name, output := range outputs {
			if done == 0 {
				all[name] = Array[T]{output.shapeOf(count), make([]T, len(output.Data)/size*count)}
			}
			if whole := all[name]; whole.Len() == 0 || !slices.Equal(whole.Shape[1:], output.Shape[1:]) {
				return nil, fmt.Errorf("graph: the output %q of a sample depends on the size of its batch", name)
			}
			copy(all[name].samples(done, size).Data, output.Data)
		}
		done += size
	}
	return all, nil
}

// sizeFor returns the size of the next batch. Powers of two keep the number of graphs small.
func (p *predictor[T]) sizeFor(samples int) int {
	if most := cmp.Or(p.batchSize, usualBatchSize); samples >= most {
		return most
	}
	return 1 << (bits.Len(uint(samples)) - 1)
}

func (m *Model[T]) runsInParts(p *predictor[T], inputs Arrays[T]) bool {
	if p.division == nil {
		p.division = new(m.divide(predicting, func(m *Model[T], batch int) func(*Scope) Named {
			return m.withInputs(inputs.Shapes().withBatch(batch))
		}))
	}
	return p.division.apart && (!p.division.foreign || p.batchSize > 0)
}

// part returns count samples from first on. It copies only the arrays that have to be repeated.
func (a Arrays[T]) part(first, count int) Arrays[T] {
	batch := Arrays[T]{}
	for name, array := range a {
		if array.Len() == 1 && first+count > 1 {
			batch[name] = Array[T]{array.shapeOf(count), slices.Repeat(array.Data, count)}
		} else {
			batch[name] = array.samples(first, count)
		}
	}
	return batch
}

// predictBatch runs the samples of a call from first on.
func (m *Model[T]) predictBatch(p *predictor[T], batch Arrays[T], call uint64, first int) (_ Arrays[T], err error) {
	size := batch.Sorted()[0].Len()
	step := p.bySize[size]
	if step == nil {
		define := m.withInputs(batch.Shapes())
		if p.rollout != nil {
			define = p.rollout.withUpdates(batch.Shapes())
		}
		step, err = m.compile(predicting, define, nil)
		if err != nil {
			return nil, err
		}
		step.rollout = p.rollout
		for _, result := range step.results.Sorted() {
			if result.Len() != size {
				return nil, fmt.Errorf("graph: a model must keep the batch axis, but %v became %v",
					tensor.Shape(batch.Sorted()[0].Shape), tensor.Shape(result.Shape))
			}
		}
		// Of the graphs for whole calls, which may have any size, only the last is kept.
		if p.sizeFor(size) != size {
			maps.DeleteFunc(p.bySize, func(other int, _ *Step[T]) bool { return p.sizeFor(other) != other })
		}
		p.bySize[size] = step
	}
	defer step.unbind()
	for i, seeds := range step.build.drawn {
		before := 0
		if first > 0 && i < len(p.division.seedsPerSample) {
			before = first * p.division.seedsPerSample[i]
		}
		seeds.drawForCall(call, before)
	}
	_, err = step.Run(batch.Sorted()...)
	return step.results, err
}

func (p *predictors[T]) borrow(inputs Arrays[T]) *predictor[T] {
	p.start.Do(func() { p.turns = make(chan struct{}, runtime.GOMAXPROCS(0)) })
	p.turns <- struct{}{}

	shapes := inputs.sampleShapes()
	p.lock.Lock()
	defer p.lock.Unlock()
	p.busy++
	for i, idle := range slices.Backward(p.idle) {
		if idle.batchSize == p.batchSize && idle.serves(shapes) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle
		}
	}
	if p.busy+len(p.idle) > cap(p.turns) {
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	return newPredictor[T](shapes, p.batchSize)
}

func (p *predictors[T]) chosenBatchSize() int {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.batchSize
}

func (p *predictors[T]) giveBack(lent *predictor[T]) {
	p.lock.Lock()
	p.idle, p.busy = append(p.idle, lent), p.busy-1
	p.lock.Unlock()
	<-p.turns
}
