// Command quaternion teaches a stack of quaternion perceptrons which side of a
// plane a point is on, without gradients, under each of the two rules.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/perceptron"
)

func draw(rng *rand.Rand) (x quat.Number, label int) {
	x = quat.Number{Real: rng.NormFloat64(), Imag: rng.NormFloat64(), Jmag: rng.NormFloat64(), Kmag: rng.NormFloat64()}
	if x.Imag+2*x.Jmag-x.Kmag < 0 {
		return x, -1
	}
	return x, 1
}

func accuracy(rule perceptron.Rule) float64 {
	rng, layers := rand.New(rand.NewPCG(1, 2)), perceptron.RandomLayers(1, 2)
	stack, err := perceptron.NewSequential(perceptron.Settings{Rule: rule, Rate: 0.002}, layers...)
	check(err)
	optimizers := perceptron.SimpleOptimizers(layers...)
	for range 10000 {
		x, label := draw(rng)
		_, err := stack.LearnStep(x, label, optimizers)
		check(err)
	}

	right := 0
	for range 1000 {
		x, label := draw(rng)
		predicted, err := stack.PredictLabel(x)
		check(err)
		if predicted == label {
			right++
		}
	}
	return float64(right) / 1000
}

func main() {
	fmt.Printf("transport accuracy: %.3f\n", accuracy(perceptron.Transport))
	fmt.Printf("consume accuracy: %.3f\n", accuracy(perceptron.Consume))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
