package sphere_test

import (
	"fmt"
	"log"
	"math"

	"github.com/sphaera/sphaera/sphere"
)

// The field cos θ is the harmonic of degree 1 and order 0. Tilted by a quarter turn, it has order 1.
func Example() {
	grid, band := sphere.Gauss(8, 16), sphere.BandLimit(8)
	var field []float64
	for _, ring := range grid.Rings() {
		for range grid.NLon() {
			field = append(field, math.Cos(ring.Colatitude))
		}
	}

	plan, err := sphere.NewPlan[float64](grid, band)
	if err != nil {
		log.Fatal(err)
	}
	coeffs, err := plan.Analyze(nil, field)
	if err != nil {
		log.Fatal(err)
	}
	tilted, err := sphere.Rotate(nil, coeffs, band, sphere.Rotation{Beta: math.Pi / 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("a_10 = %.6f, and tilted, a_11 = %.6f\n", coeffs[band.Index(1, 0)], tilted[band.Index(1, 1)])
	// Output: a_10 = 2.046653, and tilted, a_11 = -1.447203
}

// Air that turns with the sphere, at one radian a second, has a vorticity of 2 at the north pole.
func ExampleVectorPlan() {
	grid, band := sphere.EquiangularPoles(9, 16), sphere.BandLimit(8)
	wind := make([]float64, 2*grid.Size()) // u, then v
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			wind[ring.Start+k] = math.Sin(ring.Colatitude)
		}
	}

	plan, err := sphere.NewVectorPlan[float64](grid, band)
	if err != nil {
		log.Fatal(err)
	}
	coeffs, err := plan.Analyze(nil, wind)
	if err != nil {
		log.Fatal(err)
	}
	vorticity, err := sphere.Evaluate(nil, coeffs[:band.Size()], band, []sphere.Point{sphere.LatLon(90, 0), sphere.LatLon(30, 45)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", vorticity)
	// Output: [2.000000 1.000000]
}
