package graph

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A Parameter is a named array that outlives any one graph. Compiled steps read
// Data's own memory, so they refuse to run once the slice has been replaced.
type Parameter[T sphere.Float] struct {
	Name string
	Array[T]
	// Trainable is false for a frozen parameter, and for state such as running
	// statistics. Neither gets a gradient. It may be changed between any two runs of a step.
	Trainable bool

	// state is true once a graph has asked for it by Scope.State.
	// held says that it is frozen, and so must not move either.
	state, held bool
	// assigned is true once Set has given it values, and used once a graph has asked for it.
	assigned, used bool
}

// Parameters holds a model's parameters. Each is made when a graph first asks
// for it, with values that depend on the seed and its name alone.
type Parameters[T sphere.Float] struct {
	// sketch marks parameters that only have shapes, for a build that is measured and never run.
	sketch bool
	seed   uint64
	lock   sync.Mutex
	all    []*Parameter[T]
	byName map[string]*Parameter[T]
	// freezes are the calls of Freeze and Unfreeze, in order, for the parameters that are still to be made.
	freezes []freeze
	// complete has the prefixes of SetAll, until the model has been built and has asked for nothing else under them.
	complete []string
	// trained is true once a step has had a gradient for one of them.
	trained bool
	// runsOn is nil for the CPU. residence has the weights while a training run keeps them there.
	runsOn    backend.Backend
	residence backend.Residence
	// scratch is the working memory that the steps on these parameters share.
	scratch *backend.Scratch
	// bfloat16 is that of TrainInBFloat16.
	bfloat16 bool
}

// NewParameters returns an empty set.
func NewParameters[T sphere.Float](seed uint64) *Parameters[T] {
	return &Parameters[T]{seed: seed, runsOn: backend.Chosen()}
}

// All lists the parameters in the order they were made.
func (p *Parameters[T]) All() []*Parameter[T] {
	if p == nil {
		return nil
	}
	p.fetch()
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.all)
}

// Get returns the named parameter, or nil.
func (p *Parameters[T]) Get(name string) *Parameter[T] {
	if p == nil {
		return nil
	}
	p.fetch()
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.byName[name]
}

// Count returns the number of trainable values.
func (p *Parameters[T]) Count() (count int) {
	for _, parameter := range p.All() {
		if parameter.Trainable {
			count += len(parameter.Data)
		}
	}
	return count
}

var errNoParameters = errors.New("graph: the parameters are nil")

// Set copies values into the named parameter, which it makes if need be. It is an error if the parameter
// exists with another shape. If a [Model] then has no use for one that was made here, building it is an error.
func (p *Parameters[T]) Set(name string, values Array[T]) error {
	if p == nil {
		return errNoParameters
	}
	if err := values.Validate(); err != nil {
		return fmt.Errorf("parameter %q: %w", name, err)
	}
	p.fetch()
	p.lock.Lock()
	defer p.lock.Unlock()
	parameter, _, err := p.obtain(name, Constant(0), values.Shape)
	if err == nil {
		copy(parameter.Data, values.Data)
		parameter.assigned = true
	}
	return err
}

// SetAll is [Parameters.Set] for all the parameters whose names start with a prefix, by the rest of their names.
// If they are new, it is an error when the model is built if that needs another with the prefix.
func (p *Parameters[T]) SetAll(prefix string, values Arrays[T]) error {
	if p == nil {
		return errNoParameters
	}
	before := len(p.All())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := p.Set(prefix+name, values[name]); err != nil {
			return err
		}
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(p.all) > before {
		p.complete = append(p.complete, prefix)
	}
	return nil
}

// use returns the parameter that a graph asks for. If it has to be made, it starts frozen or not as told.
func (p *Parameters[T]) use(name string, init Init, shape []int, state, frozen bool) (*Parameter[T], error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	parameter, made, err := p.obtain(name, init, shape)
	if err != nil {
		return nil, err
	}
	if made && frozen && !slices.ContainsFunc(p.freezes, func(f freeze) bool { return within(name, f.prefix) }) {
		parameter.freeze(true)
	}
	// Other goroutines may be reading the parameter, so it is written only when something changes.
	if !parameter.used || state && parameter.Trainable {
		parameter.used = true
		parameter.state = state
		parameter.Trainable = parameter.Trainable && !state
	}
	return parameter, nil
}

// obtain needs the lock.
func (p *Parameters[T]) obtain(name string, init Init, shape []int) (_ *Parameter[T], made bool, _ error) {
	if parameter := p.byName[name]; parameter != nil {
		if !slices.Equal(parameter.Shape, shape) {
			return nil, false, fmt.Errorf("parameter %q has shape %v, not %v",
				name, tensor.Shape(parameter.Shape), tensor.Shape(shape))
		}
		return parameter, false, nil
	}
	size, err := value.Size(shape)
	if init == nil {
		err = errors.New("its Init is nil")
	}
	if err != nil {
		return nil, false, fmt.Errorf("parameter %q: %w", name, err)
	}
	rng, data := rand.New(rand.NewPCG(p.seed, hashOf(name))), p.memory(size)
	for i := range data {
		data[i] = T(init(rng, i))
		if math.IsNaN(float64(data[i])) {
			return nil, false, fmt.Errorf("parameter %q: its Init gave NaN: check the numbers that it was made from",
				name)
		}
	}
	parameter := &Parameter[T]{Name: name, Array: Array[T]{slices.Clone(shape), data}, Trainable: true}
	for _, f := range p.freezes {
		if within(name, f.prefix) {
			parameter.freeze(f.frozen)
		}
	}
	if p.byName == nil {
		p.byName = map[string]*Parameter[T]{}
	}
	p.all, p.byName[name] = append(p.all, parameter), parameter
	return parameter, true, nil
}

// checkAssigned returns an error if Set made parameters that no graph has asked for.
//
// A graph that is not a whole model may leave some to another graph. It gets the error only if it has
// drawn a parameter of the same shape at random, since then a name is likely to be wrong.
func (p *Parameters[T]) checkAssigned(wholeModel bool) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	var unused, drawn []string
	unusedShapes := map[string]bool{}
	for _, parameter := range p.all {
		if parameter.assigned && !parameter.used {
			unused = append(unused, parameter.Name)
			unusedShapes[fmt.Sprint(parameter.Shape)] = true
		}
	}
	if unused == nil {
		return p.missing()
	}
	suspect := wholeModel
	for _, parameter := range p.all {
		if !parameter.assigned {
			drawn = append(drawn, parameter.Name)
			suspect = suspect || unusedShapes[fmt.Sprint(parameter.Shape)]
		}
	}
	if !suspect {
		return p.missing()
	}
	text := "the model never uses the assigned " + listed(unused)
	if drawn != nil {
		text += ", and was not given " + listed(drawn)
	}
	return errors.New(text + ": mend the names, or load a part on purpose with train.AssignPart")
}

// missing returns an error if a graph has drawn parameters at random that SetAll should have given. It needs the lock.
func (p *Parameters[T]) missing() error {
	var names []string
	for _, parameter := range p.all {
		covers := func(prefix string) bool { return strings.HasPrefix(parameter.Name, prefix) }
		if !parameter.assigned && slices.ContainsFunc(p.complete, covers) {
			names = append(names, parameter.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("the assigned weights lack %s: add them, or load a part on purpose with train.AssignPart",
		listed(names))
}

// checkComplete is for the moment when a whole model has been built. Its loss may then add parameters of its own.
func (p *Parameters[T]) checkComplete() error {
	p.lock.Lock()
	err := p.missing()
	if err == nil {
		p.complete = nil
	}
	p.lock.Unlock()
	if err != nil {
		// If there are unused weights too, the names are wrong, and that error says more.
		return cmp.Or(p.checkAssigned(true), err)
	}
	return nil
}

// listed quotes the first few names.
func listed(names []string) string {
	const most = 16
	text := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), most)]), "[]")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

func hashOf(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()
}
