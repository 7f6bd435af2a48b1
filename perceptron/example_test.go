package perceptron_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/perceptron"
)

func ExampleSequential() {
	layers := perceptron.RandomLayers(1, 2)
	stack, err := perceptron.NewSequential(perceptron.Settings{Rate: 0.1}, layers...)
	if err != nil {
		log.Fatal(err)
	}
	up, down, optimizers := quat.Number{Imag: 1, Kmag: 1}, quat.Number{Imag: 1, Kmag: -1}, perceptron.SimpleOptimizers(layers...)
	for range 100 {
		if _, err := stack.LearnStep(up, 1, optimizers); err != nil {
			log.Fatal(err)
		}
		if _, err := stack.LearnStep(down, -1, optimizers); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(stack.PredictLabel(up))
	fmt.Println(stack.PredictLabel(down))
	// Output:
	// 1 <nil>
	// -1 <nil>
}
