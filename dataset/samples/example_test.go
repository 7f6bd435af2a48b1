package samples_test

import (
	"fmt"
	"log"
	"math"

	"github.com/sphaera/sphaera/dataset/samples"
)

// Most of the solid Earth is sea floor.
func ExampleRelief() {
	relief, err := samples.Relief()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v, with a mean height of %.1f km\n", relief.Shape, float64(relief.Data[0])/math.Sqrt(4*math.Pi)/1000)
	// Output: [1 1 64 64 2], with a mean height of -2.4 km
}
