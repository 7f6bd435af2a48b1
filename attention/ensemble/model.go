package ensemble

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/sphere"
)

// A Layer is one attention layer of a model.
type Layer struct {
	// Name is that of its scope.
	Name string
	// Groups has one entry for standard attention, and one for each degree for equivariant attention.
	Groups []*Heads
}

// DiversityIndex is the mean of the groups' [Heads.DiversityIndex].
func (l Layer) DiversityIndex() (mean float64) {
	for _, heads := range l.Groups {
		mean += heads.DiversityIndex() / float64(len(l.Groups))
	}
	return mean
}

// keyNames returns the full names of the keys that have been exposed so far.
func keyNames(s *graph.Scope) []string {
	return slices.DeleteFunc(s.ExposedNames(), func(name string) bool {
		return !strings.HasSuffix("."+name, "."+attention.Keys)
	})
}

// LayersOf returns the present heads of a model's standard and equivariant attention
// layers, sorted by name. sampleShape is that of one input, without the batch axis. Elementwise
// attention has no key matrices, since its heads own separate channels, and is left out.
func LayersOf[T sphere.Float](model *graph.Model[T], sampleShape ...int) ([]Layer, error) {
	if model == nil {
		return nil, errors.New("ensemble: the model is nil")
	}
	input := func(s *graph.Scope) *graph.Node {
		return model.Apply(s, s.Input("input", append([]int{1}, sampleShape...)...))
	}
	var names []string
	if _, err := graph.Compile(model.Parameters(), graph.Evaluation, func(s *graph.Scope) *graph.Node {
		output := input(s)
		names = keyNames(s)
		return output
	}); err != nil {
		return nil, err
	}
	var layers []Layer
	for _, name := range names {
		var zeros graph.Array[T]
		step, err := graph.Compile(model.Parameters(), graph.Evaluation, func(s *graph.Scope) *graph.Node {
			input(s)
			zeros = graph.NewArray(make([]T, product(sampleShape)), append([]int{1}, sampleShape...)...)
			return s.Exposed(name)
		})
		if err != nil {
			return nil, err
		}
		keys, err := step.Run(zeros)
		layer := Layer{Name: strings.TrimSuffix(strings.TrimSuffix(name, attention.Keys), ".")}
		if err == nil {
			layer.Groups, err = groupsOf(keys)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

func product(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

func groupsOf[T sphere.Float](keys graph.Array[T]) (groups []*Heads, err error) {
	if len(keys.Shape) != 4 {
		return nil, fmt.Errorf("ensemble: keys must be (groups, heads, d, width), got %v", keys.Shape)
	}
	heads, d, width := keys.Shape[1], keys.Shape[2], keys.Shape[3]
	for group := range slices.Chunk(keys.Data, heads*d*width) {
		var matrices []*mat.Dense
		for head := range slices.Chunk(group, d*width) {
			w := mat.NewDense(width, d, nil)
			for i, v := range head {
				w.Set(i%width, i/width, float64(v))
			}
			matrices = append(matrices, w)
		}
		h, err := NewHeads(matrices...)
		if err != nil {
			return nil, err
		}
		groups = append(groups, h)
	}
	return groups, nil
}

// WithDiversity returns the loss plus strength times a penalty on alike heads. That is the mean of
// [ops.HeadOverlap] over the model's standard and equivariant layers: 1 − DiversityIndex, for heads of full rank.
func WithDiversity(loss graph.Loss, strength float64) graph.Loss {
	return func(output, target *graph.Node) *graph.Node {
		s := output.Scope()
		names := keyNames(s)
		switch {
		case loss == nil || !(strength >= 0) || math.IsInf(strength, 0):
			s.Failf("WithDiversity needs a loss and a finite strength that is not negative, got %v", strength)
		case len(names) == 0:
			s.Failf("WithDiversity needs a model with standard or equivariant attention")
		}
		total := loss(output, target)
		for _, name := range names {
			total = total.Add(s.Must(ops.HeadOverlap(s.Exposed(name).Raw())).Scale(strength / float64(len(names))))
		}
		return total
	}
}
