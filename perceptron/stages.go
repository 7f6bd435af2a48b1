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
	node, s.err = ops.Apply(ops.Definition[float64]{Name: name, Shape: []int{4}, Forward: func(dst []float64, in [][]float64) error {
		for i := range in {
			arguments[i] = load(in[i])
		}
		store(dst, f(arguments))
		return nil
	}}, inputs...)
	return node
}

// act returns each layer's output.
func (s *stages) act(x *gorgonia.Node) (outputs gorgonia.Nodes) {
	for i := range s.biases {
		x = s.op("Act", func(in []quat.Number) quat.Number { return product(in[0], in[1], in[2]) }, s.biases[i], x, s.actions[i])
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

// correct returns the two parts of each layer's correction, in turn.
func (s *stages) correct(miss *gorgonia.Node, outputs gorgonia.Nodes) gorgonia.Nodes {
	if s.Rule == Consume {
		return s.consume(miss)
	}
	return s.transport(miss, outputs)
}

func (s *stages) consume(miss *gorgonia.Node) (corrections gorgonia.Nodes) {
	for _, output := range s.act(miss) {
		toIdentity := s.op("Observe", func(in []quat.Number) quat.Number { return shorter(quat.Conj(in[0])) }, output)
		corrections = append(corrections, s.split(output, toIdentity, s.Rate)...)
	}
	return corrections
}

// transport starts from A·R·A⁻¹, where A is the product of all the actions, and unwinds one action at each layer.
func (s *stages) transport(miss *gorgonia.Node, outputs gorgonia.Nodes) (corrections gorgonia.Nodes) {
	miss = s.op("Inject", func(in []quat.Number) quat.Number {
		frame := identity
		for _, action := range in[1:] {
			frame = quat.Mul(frame, action)
		}
		return conjugate(in[0], frame)
	}, append(gorgonia.Nodes{miss}, s.actions...)...)
	for i, output := range outputs {
		miss = s.op("Carry", func(in []quat.Number) quat.Number { return conjugate(in[0], quat.Conj(in[1])) }, miss, s.actions[i])
		corrections = append(corrections, s.split(output, miss, s.Rate/float64(len(outputs)))...)
	}
	return corrections
}

// split shares a turn between the bias and the action, so that the layer's new output is output·miss^share.
func (s *stages) split(output, miss *gorgonia.Node, share float64) gorgonia.Nodes {
	half := s.op("CorrectAction", func(in []quat.Number) quat.Number { return power(in[0], share/2) }, miss)
	return gorgonia.Nodes{s.op("CorrectBias", func(in []quat.Number) quat.Number { return conjugate(in[0], in[1]) }, half, output), half}
}
