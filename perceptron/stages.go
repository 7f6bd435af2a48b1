package perceptron

import (
	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/ops"
)

// stages adds the ops of acting, observing and correcting to a graph. Every
// node is a quaternion, of shape (4). The first failure is kept in err.
type stages struct {
	Settings
	biases, actions gorgonia.Nodes
	err             error
}

// op adds a gradient-free op on quaternions.
func (s *stages) op(name string, f func(in []quat.Number) quat.Number, inputs ...*gorgonia.Node) *gorgonia.Node {
	if s.err != nil {
		return nil
	}
	arguments := make([]quat.Number, len(inputs))
	var node *gorgonia.Node
	node, s.err = ops.Apply(ops.Definition[float64]{Name: name, Shape: []int{4},
		Forward: func(dst []float64, in [][]float64) error {
			for i := range in {
				arguments[i] = load(in[i])
			}
			store(dst, f(arguments))
			return nil
		}}, inputs...)
	return node
}

func (s *stages) layer(i int, x *gorgonia.Node) *gorgonia.Node {
	return s.op("Act", func(in []quat.Number) quat.Number {
		return product(in[0], in[1], in[2])
	}, s.biases[i], x, s.actions[i])
}

// act returns each layer's output, in series.
func (s *stages) act(x *gorgonia.Node) (outputs gorgonia.Nodes) {
	for i := range s.biases {
		x = s.layer(i, x)
		outputs = append(outputs, x)
	}
	return outputs
}

// observe returns the error R, for which output·R is the target.
func (s *stages) observe(output, target *gorgonia.Node) *gorgonia.Node {
	return s.op("Observe", func(in []quat.Number) quat.Number {
		miss := quat.Mul(quat.Conj(in[0]), in[1])
		if s.Rule == Consume {
			return shorter(miss)
		}
		return miss
	}, output, target)
}

func inSeries(s *stages, x *gorgonia.Node) (*gorgonia.Node, func(*gorgonia.Node) gorgonia.Nodes) {
	outputs := s.act(x)
	if s.Rule == Consume {
		return outputs[len(outputs)-1], s.consume
	}
	return outputs[len(outputs)-1], func(miss *gorgonia.Node) gorgonia.Nodes {
		return s.transport(miss, outputs, s.actions)
	}
}

func asProduct(s *stages, x *gorgonia.Node) (*gorgonia.Node, func(*gorgonia.Node) gorgonia.Nodes) {
	var branches gorgonia.Nodes
	for i := range s.biases {
		branches = append(branches, s.layer(i, x))
	}
	return s.op("Multiply", multiplyAll, branches...), func(miss *gorgonia.Node) gorgonia.Nodes {
		return s.transport(miss, branches, branches)
	}
}

func multiplyAll(factors []quat.Number) quat.Number {
	all := identity
	for _, factor := range factors {
		all = quat.Mul(all, factor)
	}
	return all
}

func (s *stages) consume(miss *gorgonia.Node) (corrections gorgonia.Nodes) {
	for _, output := range s.act(miss) {
		toIdentity := s.op("Observe", func(in []quat.Number) quat.Number { return shorter(quat.Conj(in[0])) }, output)
		corrections = append(corrections, s.split(output, toIdentity, 1)...)
	}
	return corrections
}

// transport starts from F·R·F⁻¹, where F is the product of the frames, and unwinds one frame at each
// layer. A layer's frame is its action in series, and its own output in a product.
func (s *stages) transport(miss *gorgonia.Node, outputs, frames gorgonia.Nodes) (corrections gorgonia.Nodes) {
	miss = s.op("Inject", func(in []quat.Number) quat.Number {
		return conjugate(in[0], multiplyAll(in[1:]))
	}, append(gorgonia.Nodes{miss}, frames...)...)
	for i, output := range outputs {
		miss = s.op("Carry", func(in []quat.Number) quat.Number {
			return conjugate(in[0], quat.Conj(in[1]))
		}, miss, frames[i])
		corrections = append(corrections, s.split(output, miss, len(outputs))...)
	}
	return corrections
}

// split shares a turn between the bias and the action, so that the layer's new output is output·miss^(Rate/layers).
func (s *stages) split(output, miss *gorgonia.Node, layers int) gorgonia.Nodes {
	half := s.op("CorrectAction", func(in []quat.Number) quat.Number {
		return power(in[0], s.Rate/float64(2*layers))
	}, miss)
	return gorgonia.Nodes{
		s.op("CorrectBias", func(in []quat.Number) quat.Number { return conjugate(in[0], in[1]) }, half, output), half,
	}
}
