package shallowwater

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// meanGeopotential is that of water 10 km deep, as its coefficient of degree 0.
var meanGeopotential = 1e4 * Gravity * math.Sqrt(4*math.Pi)

// Random returns starts (members, 3, L, L, 2) that are white noise, on water 10 km deep. At band limit 32 each real and
// imaginary part has a deviation of 24.5 m²/s² for Φ and 2.05e-7/s for ζ and δ, and at others the fields have the same
// mean squares. The same seed with more members gives the same starts, and more.
func (s Solver) Random(seed uint64, members int) (graph.Array[float64], error) {
	const mostValues = 1 << 28
	if err := s.validate(); err != nil {
		return graph.Array[float64]{}, err
	}
	band, size := s.Band(), s.Band().Size()
	if most := mostValues / (3 * size); members < 1 || members > most {
		return graph.Array[float64]{}, fmt.Errorf("at band limit %d there can be 1 to %d members, not %d",
			band.LMax, most, members)
	}
	if err := s.requireMemory(members); err != nil {
		return graph.Array[float64]{}, err
	}
	rng, starts := rand.New(rand.NewPCG(seed, 0)), make([]float64, 3*members*size)
	for i, field := range slices.Collect(slices.Chunk(starts, size)) {
		deviation := [...]float64{24.5, 2.05e-7, 2.05e-7}[i%3] * 32 / float64(band.LMax)
		for l := 1; l < band.LMax; l++ {
			for at := band.Index(l, 0); at < band.Index(l, l+1); at++ {
				field[at] = deviation * rng.NormFloat64()
			}
			field[band.Index(l, 0)+1] = 0
		}
		if i%3 == 0 {
			field[0] = meanGeopotential
		}
	}
	return graph.NewArray(starts, s.shape(members)...), nil
}

// Balanced returns the start (1, 3, L, L, 2) that has an eastward wind in m/s, and the geopotential that holds it
// steady, on water 10 km deep. The latitude is in radians.
func (s Solver) Balanced(wind func(latitude float64) float64) (start graph.Array[float64], err error) {
	if err := s.validate(); err != nil || wind == nil {
		return start, cmp.Or(err, errors.New("a balanced flow needs a wind"))
	}
	band, grid := s.Band(), s.samplingGrid()
	plan, err := sphere.NewVectorPlan[float64](grid, band)
	if err != nil {
		return start, err
	}
	eastward := sample(grid, func(latitude, _ float64) float64 { return wind(latitude) / Radius })
	flow, err := plan.Analyze(nil, append(eastward, make([]float64, grid.Size())...))
	if err != nil {
		return start, err
	}
	start = graph.NewArray(append(make([]float64, band.Size()), flow...), s.shape(1)...)

	// With no geopotential yet, the change of the divergence is the Laplacian of the one that would stop it.
	tendency, err := graph.NewModel[float64](0, s.Tendency).Predict(start)
	if err != nil {
		return start, err
	}
	geopotential, err := sphere.InverseLaplacian(start.Data[:band.Size()], tendency.Data[2*band.Size():], band)
	if err == nil {
		floats.Scale(Radius*Radius, geopotential)
		geopotential[0] = meanGeopotential
	}
	return start, err
}

// Galewsky returns the start (1, 3, L, L, 2) of Galewsky, Scott and Polvani (2004): a balanced jet of 80 m/s at 45°N,
// with a hill of 120 m that breaks it into eddies within six days. It needs a band limit of 64 or more to look right.
func (s Solver) Galewsky() (graph.Array[float64], error) {
	const peak, south, north = 80, math.Pi / 7, math.Pi/2 - math.Pi/7
	start, err := s.Balanced(func(latitude float64) float64 {
		if latitude <= south || latitude >= north {
			return 0
		}
		return peak * math.Exp(1/((latitude-south)*(latitude-north))+4/((north-south)*(north-south)))
	})
	if err != nil {
		return start, err
	}
	plan, err := sphere.NewPlan[float64](s.samplingGrid(), s.Band())
	if err != nil {
		return start, err
	}
	hill, err := plan.Analyze(nil, sample(plan.Grid(), func(latitude, longitude float64) float64 {
		const height, length, width = 120, 1.0 / 3, 1.0 / 15
		along := math.Remainder(longitude, 2*math.Pi) / length
		across := (latitude - math.Pi/4) / width
		return Gravity * height * math.Cos(latitude) * math.Exp(-along*along-across*across)
	}))
	floats.Add(start.Data[:len(hill)], hill)
	return start, err
}

// samplingGrid is fine enough that a narrow jet does not alias, even in a small band.
func (s Solver) samplingGrid() sphere.Grid {
	rings := max(2*s.Band().LMax, 256)
	return sphere.Gauss(rings, 2*rings)
}

func sample(grid sphere.Grid, f func(latitude, longitude float64) float64) (field []float64) {
	for _, ring := range grid.Rings() {
		for k := range ring.Points {
			field = append(field, f(math.Pi/2-ring.Colatitude, 2*math.Pi*float64(k)/float64(ring.Points)))
		}
	}
	return field
}
