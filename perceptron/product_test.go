package perceptron_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/perceptron"
)

type learner interface {
	LearnStep(quat.Number, int, []perceptron.Optimizer) (quat.Number, error)
	PredictLabel(quat.Number) (int, error)
}

// parity draws three bits as ±1 with noise, beside a real part of noise alone. Its label is their product.
func parity(rng *rand.Rand) (quat.Number, int) {
	const noise = 0.1
	label, parts := 1, [4]float64{noise * rng.NormFloat64()}
	for i := 1; i < 4; i++ {
		bit := 2*rng.IntN(2) - 1
		label, parts[i] = label*bit, float64(bit)+noise*rng.NormFloat64()
	}
	return quat.Number{Real: parts[0], Imag: parts[1], Jmag: parts[2], Kmag: parts[3]}, label
}

func parityAccuracy(t *testing.T, model learner, layers []*perceptron.Layer, seed uint64) float64 {
	const steps, tests = 1500, 500
	rng, optimizers, right := rand.New(rand.NewPCG(seed, 5)), perceptron.SimpleOptimizers(layers...), 0.0
	for i := range steps + tests {
		x, label := parity(rng)
		if i < steps {
			_, err := model.LearnStep(x, label, optimizers)
			require.NoError(t, err)
		} else if predicted, err := model.PredictLabel(x); assert.NoError(t, err) && predicted == label {
			right++
		}
	}
	return right / tests
}

func TestOnlyAProductLearnsParity(t *testing.T) {
	settings := perceptron.Settings{Rate: 0.3}
	for seed := range uint64(8) {
		branches := perceptron.RandomLayers(seed, 3)
		product, err := perceptron.NewProduct(settings, branches...)
		require.NoError(t, err)
		stack := newFixture(t, settings, seed, 1+int(seed))
		ofProduct, ofStack := parityAccuracy(t, product, branches, seed), parityAccuracy(t, stack, stack.layers, seed)
		t.Log(ofProduct, ofStack)
		assert.GreaterOrEqual(t, ofProduct, 0.98)
		// A plane can have six of a cube's eight corners on their right side at most.
		assert.Less(t, ofStack, 0.8)
	}
}

func TestProductTurnsItsOutputByItsShareOfTheError(t *testing.T) {
	branches, x := perceptron.RandomLayers(1, 4), randomPoint(rand.New(rand.NewPCG(1, 1)))
	product, err := perceptron.NewProduct(perceptron.Settings{Rate: 0.5}, branches...)
	require.NoError(t, err)
	want := quat.Number{Real: 1}
	for _, branch := range branches {
		bias, action := branch.Weights()
		want = quat.Mul(want, quat.Mul(quat.Mul(bias, x), action))
	}
	before, err := product.LearnStep(x, -1, perceptron.SimpleOptimizers(branches...))
	require.NoError(t, err)
	near(t, want, before)
	after, err := product.Forward(x)
	require.NoError(t, err)
	near(t, quat.Mul(before, quat.Sqrt(quat.Scale(-1, quat.Conj(before)))), after)

	for _, node := range product.Graph().AllNodes() {
		require.Nil(t, node.DerivOf())
	}
	_, err = product.LearnStep(quat.Number{}, 1, perceptron.SimpleOptimizers(branches...))
	require.ErrorContains(t, err, "finite and not zero")
	_, err = perceptron.NewProduct(perceptron.Settings{Rule: perceptron.Consume}, branches...)
	require.ErrorContains(t, err, "Transport only")
}

func TestAStackCollapsesToOneLayer(t *testing.T) {
	deep, bias, action := newFixture(t, perceptron.Settings{}, 1, 7), quat.Number{Real: 1}, quat.Number{Real: 1}
	for _, layer := range deep.layers {
		b, a := layer.Weights()
		bias, action = quat.Mul(b, bias), quat.Mul(action, a)
	}
	layer, err := perceptron.NewLayer(bias, action)
	require.NoError(t, err)
	single, err := perceptron.NewSequential(perceptron.Settings{}, layer)
	require.NoError(t, err)
	for rng, i := rand.New(rand.NewPCG(1, 1)), 0; i < 20; i++ {
		x := randomPoint(rng)
		near(t, deep.forward(x), fixture{Sequential: single, t: t}.forward(x))
	}
}

func TestWeightsStayOfUnitLengthOverAMillionUpdates(t *testing.T) {
	rng, layers := rand.New(rand.NewPCG(1, 1)), perceptron.RandomLayers(1, 2)
	batched, err := perceptron.BatchOptimizers(1, layers[1])
	require.NoError(t, err)
	for _, optimizer := range append(batched, perceptron.SimpleOptimizers(layers[0])...) {
		var worst float64
		for range 1_000_000 {
			if err := optimizer.Step(perceptron.Correction{Bias: randomPoint(rng), Action: randomPoint(rng)}); err != nil {
				t.Fatal(err)
			}
			bias, action := optimizer.Layer().Weights()
			worst = max(worst, math.Abs(quat.Abs(bias)-1), math.Abs(quat.Abs(action)-1))
		}
		require.Less(t, worst, 1e-15)
	}
}

func TestBatchOptimizerAppliesTheMeanTurn(t *testing.T) {
	one := quat.Number{Real: 1}
	layer, err := perceptron.NewLayer(one, one)
	require.NoError(t, err)
	optimizers, err := perceptron.BatchOptimizers(2, layer)
	require.NoError(t, err)
	turn := func(x, y float64) quat.Number { return quat.Exp(quat.Number{Imag: x, Jmag: y}) }
	check := func(wantBias, wantAction quat.Number) {
		bias, action := layer.Weights()
		near(t, wantBias, bias)
		near(t, wantAction, action)
	}
	require.NoError(t, optimizers[0].Step(perceptron.Correction{Bias: turn(0.2, 0), Action: turn(0.4, 0)}))
	require.Error(t, optimizers[0].Step(perceptron.Correction{Bias: one}))
	check(one, one)
	require.NoError(t, optimizers[0].Step(perceptron.Correction{Bias: turn(0.6, 0), Action: turn(0, 0.2)}))
	check(turn(0.4, 0), turn(0.2, 0.1))
	require.NoError(t, optimizers[0].Step(perceptron.Correction{Bias: turn(-0.1, 0), Action: one}))
	require.NoError(t, optimizers[0].Flush())
	check(turn(0.3, 0), turn(0.2, 0.1))
}

func TestBatchesLearnSeparablePoints(t *testing.T) {
	f, draw := newFixture(t, perceptron.Settings{Rate: 0.1}, 1, 2), separable(1)
	var err error
	f.optimizers, err = perceptron.BatchOptimizers(10, f.layers...)
	require.NoError(t, err)
	right := 0
	for i := range 3000 {
		if x, label := draw(); f.learn(x, label).Real*float64(label) > 0 && i >= 2500 {
			right++
		}
	}
	require.GreaterOrEqual(t, right, 490)
}
