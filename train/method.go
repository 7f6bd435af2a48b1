package train

import (
	"encoding/json"
	"fmt"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A Method is an optimiser of your own. [Custom] makes it an [Optimizer].
//
// It keeps all its state in the moments that it is given, so that checkpoints hold it. Its exported fields
// count as its settings: a checkpoint is refused by a run in which they differ.
type Method[T sphere.Float] interface {
	// Moments returns how many arrays of state each parameter needs, up to 16.
	Moments() int
	// Move changes one parameter's values, and its moments.
	Move(m Move[T])
}

// A Move is one step of one parameter.
type Move[T sphere.Float] struct {
	Parameter *graph.Parameter[T]
	// Gradient is finite, and has been clipped.
	Gradient []T
	// Moments are as long as the parameter, and start at zero.
	Moments [][]T
	// Step counts this parameter's moves, from 1. It does not advance while the parameter is frozen.
	Step int
	Rate float64
}

// Custom returns the optimiser that a Method describes. The model must have the Method's precision.
func Custom[T sphere.Float](method Method[T]) Optimizer { return custom[T]{method} }

type custom[T sphere.Float] struct{ method Method[T] }

func (custom[T]) rule() rule { return rule{} }

// methodOf also returns the text that a checkpoint knows the optimiser by.
func methodOf[T sphere.Float](optimizer Optimizer) (_ Method[T], description string, _ error) {
	const mostMoments = 16
	switch o := optimizer.(type) {
	case nil:
		return methodOf[T](Adam{})
	case custom[T]:
		if o.method == nil || o.method.Moments() < 0 || o.method.Moments() > mostMoments {
			return nil, "", fmt.Errorf("train: Custom needs a Method with 0 to %d moments", mostMoments)
		}
		settings, _ := json.Marshal(o.method) // one that is not plain data is known by its type alone
		return o.method, fmt.Sprintf("%T%s", o.method, settings), nil
	case custom[float32], custom[float64]:
		return nil, "", fmt.Errorf("train: the Custom optimiser must be for %T, like the model", T(0))
	}
	r, err := validRule(optimizer)
	description = fmt.Sprint(r.Adaptive, r.Beta1, r.Beta2, r.Epsilon, r.Coupled, r.Decoupled)
	if r.Orthogonal {
		description += fmt.Sprint(" Muon ", r.Momentum)
	}
	return builtIn[T]{r}, description, err
}
