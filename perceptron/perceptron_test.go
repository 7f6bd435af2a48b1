package perceptron_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/perceptron"
)

type fixture struct {
	*perceptron.Sequential
	t          *testing.T
	layers     []*perceptron.Layer
	optimizers []perceptron.Optimizer
}

func newFixture(t *testing.T, settings perceptron.Settings, seed uint64, depth int) fixture {
	layers := perceptron.RandomLayers(seed, depth)
	stack, err := perceptron.NewSequential(settings, layers...)
	require.NoError(t, err)
	return fixture{stack, t, layers, perceptron.SimpleOptimizers(layers...)}
}

func (f fixture) forward(x quat.Number) quat.Number {
	y, err := f.Forward(x)
	require.NoError(f.t, err)
	return y
}

func (f fixture) learn(x quat.Number, label int) quat.Number {
	y, err := f.LearnStep(x, label, f.optimizers)
	require.NoError(f.t, err)
	return y
}

func (f fixture) weights() (all []quat.Number) {
	for _, layer := range f.layers {
		bias, action := layer.Weights()
		all = append(all, bias, action)
	}
	return all
}

func randomPoint(rng *rand.Rand) quat.Number {
	q := quat.Number{Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}
	return quat.Scale(1/quat.Abs(q), q)
}

func near(t *testing.T, want, got quat.Number) {
	t.Helper()
	require.Less(t, quat.Abs(quat.Sub(want, got)), 1e-13, "want %v, got %v", want, got)
}

// separable draws uniform points of S³ that lie at least 0.1 from a random hyperplane, labelled by their side.
func separable(seed uint64) func() (quat.Number, int) {
	rng := rand.New(rand.NewPCG(seed, 1))
	normal := randomPoint(rng)
	return func() (quat.Number, int) {
		for {
			x := randomPoint(rng)
			if side := quat.Mul(x, quat.Conj(normal)).Real; math.Abs(side) >= 0.1 {
				return x, int(math.Copysign(1, side))
			}
		}
	}
}

func accuracyOnSeparablePoints(t *testing.T, rule perceptron.Rule, seed uint64, depth int) float64 {
	const training, held = 1500, 500
	stack, draw := newFixture(t, perceptron.Settings{Rule: rule}, seed, depth), separable(seed)
	for range training {
		stack.learn(draw())
	}
	right := 0
	for range held {
		x, label := draw()
		predicted, err := stack.PredictLabel(x)
		require.NoError(t, err)
		if predicted == label {
			right++
		}
	}
	return float64(right) / held
}

func TestSeparablePoints(t *testing.T) {
	for _, depth := range []int{1, 2, 4} {
		var transport, consume []float64
		for seed := range uint64(8) {
			transport = append(transport, accuracyOnSeparablePoints(t, perceptron.Transport, seed, depth))
			consume = append(consume, accuracyOnSeparablePoints(t, perceptron.Consume, seed, depth))
			require.GreaterOrEqual(t, transport[seed], 0.98, "depth %d, seed %d", depth, seed)
		}
		t.Logf("depth %d: transport %v, consume %v", depth, transport, consume)
	}
}

func TestConsumeIgnoresLabels(t *testing.T) {
	for rule, ignores := range map[perceptron.Rule]bool{perceptron.Consume: true, perceptron.Transport: false} {
		plain, flipped := newFixture(t, perceptron.Settings{Rule: rule}, 1, 3), newFixture(t, perceptron.Settings{Rule: rule}, 1, 3)
		start, draw := plain.weights(), separable(1)
		for range 200 {
			x, label := draw()
			plain.learn(x, label)
			flipped.learn(x, -label)
		}
		require.NotEqual(t, start, plain.weights())
		if ignores {
			require.Equal(t, plain.weights(), flipped.weights())
		} else {
			require.NotEqual(t, plain.weights(), flipped.weights())
		}
	}
}

func TestTransportTurnsTheOutputByItsShareOfTheError(t *testing.T) {
	const rate = 0.3
	x := randomPoint(rand.New(rand.NewPCG(1, 1)))
	for _, depth := range []int{1, 2, 5} {
		stack := newFixture(t, perceptron.Settings{Rate: rate}, 2, depth)
		before := stack.learn(x, -1)
		miss := quat.Mul(quat.Inv(before), quat.Number{Real: -1})
		near(t, quat.Mul(before, quat.PowReal(miss, rate)), stack.forward(x))
	}
}

func TestConsumeMovesEachLayerTowardsIdentity(t *testing.T) {
	const rate = 0.3
	stack := newFixture(t, perceptron.Settings{Rule: perceptron.Consume, Rate: rate}, 3, 3)
	signal, before := randomPoint(rand.New(rand.NewPCG(1, 1))), stack.weights()
	require.NoError(t, stack.LearnMode(signal, stack.optimizers))
	after := stack.weights()
	for i := 0; i < len(before); i += 2 {
		output := quat.Mul(quat.Mul(before[i], signal), before[i+1])
		miss := quat.Scale(math.Copysign(1, output.Real), quat.Inv(output))
		near(t, quat.Mul(output, quat.PowReal(miss, rate)), quat.Mul(quat.Mul(after[i], signal), after[i+1]))
		signal = output
	}
}

func TestLearnStepIsForwardThenLearnMode(t *testing.T) {
	x := randomPoint(rand.New(rand.NewPCG(1, 1)))
	for _, rule := range []perceptron.Rule{perceptron.Transport, perceptron.Consume} {
		whole, parts := newFixture(t, perceptron.Settings{Rule: rule}, 4, 2), newFixture(t, perceptron.Settings{Rule: rule}, 4, 2)
		whole.learn(x, 1)
		require.NoError(t, parts.LearnMode(quat.Inv(parts.forward(x)), parts.optimizers))
		for i, want := range whole.weights() {
			near(t, want, parts.weights()[i])
		}
	}
}

func TestOutputOppositeItsTargetStillTurns(t *testing.T) {
	one := quat.Number{Real: 1}
	layer, err := perceptron.NewLayer(one, one)
	require.NoError(t, err)
	stack, err := perceptron.NewSequential(perceptron.Settings{Rate: 1}, layer)
	require.NoError(t, err)
	f := fixture{stack, t, nil, perceptron.SimpleOptimizers(layer)}
	f.learn(one, -1)
	near(t, quat.Number{Real: -1}, f.forward(one))
}

func TestGraphHoldsNoGradient(t *testing.T) {
	for _, rule := range []perceptron.Rule{perceptron.Transport, perceptron.Consume} {
		names := map[string]bool{}
		for _, node := range newFixture(t, perceptron.Settings{Rule: rule}, 1, 2).Graph().AllNodes() {
			require.Nil(t, node.Deriv())
			require.Empty(t, node.DerivOf())
			if op := node.Op(); op != nil {
				names[op.String()] = true
				require.NotContains(t, op.(gorgonia.SDOp).DiffWRT(op.Arity()), true)
			}
		}
		require.Subset(t, names, []string{"Act", "Observe", "CorrectAction", "CorrectBias"})
	}
}

func TestBadInputLeavesTheWeights(t *testing.T) {
	stack, good := newFixture(t, perceptron.Settings{}, 1, 2), quat.Number{Imag: 2}
	before := stack.weights()
	require.ErrorContains(t, stack.LearnMode(good, stack.optimizers), "needs a Forward first")
	stepping := func(x quat.Number, label int, optimizers ...perceptron.Optimizer) error {
		_, err := stack.LearnStep(x, label, optimizers)
		return err
	}
	for _, x := range []quat.Number{{}, {Real: 1, Jmag: math.NaN()}, {Kmag: math.Inf(-1)}} {
		require.ErrorContains(t, stepping(x, 1, stack.optimizers...), "finite and not zero")
	}
	require.ErrorContains(t, stepping(good, 0, stack.optimizers...), "1 or -1, got 0")
	require.ErrorContains(t, stepping(good, 1, stack.optimizers[0]), "2 layers needs an optimiser, got 1")
	require.ErrorContains(t, stepping(good, 1, stack.optimizers[1], stack.optimizers[0]), "does not serve layer 0")
	require.Equal(t, before, stack.weights())

	_, err := perceptron.NewSequential(perceptron.Settings{Rate: 2}, stack.layers...)
	require.ErrorContains(t, err, "(0, 1], got 2")
	_, err = perceptron.NewSequential(perceptron.Settings{}, perceptron.RandomLayers(1, math.MaxInt)...)
	require.ErrorContains(t, err, "1 to 100 layers")
	near(t, stack.forward(good), stack.forward(quat.Number{Imag: 5e-324}))
	newFixture(t, perceptron.Settings{}, 1, perceptron.MaxDepth).learn(good, 1)
}
