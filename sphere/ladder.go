package sphere

import (
	"math"
	"sync"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/parallel"
)

// ladder is the engine for vectors. From the stream function ψ and the potential χ,
//
//	u = ∂θψ + ∂φχ/sin θ,   v = ∂φψ/sin θ − ∂θχ.
//
// Both derivatives take Y_lm to up·e^(−iφ)·Y_k,m+1 + down·e^(iφ)·Y_k,m−1, where
// k is l for ∂θ and l−1 for the other. So each of u and v is cos φ·C + sin φ·S,
// for two scalar fields with one more order. Nothing is divided by sin θ, and
// every grid's scalar engine serves.
type ladder[T Float] struct {
	scalar     engine[T]
	kernels    *kernel.Set[T]
	grid       Grid
	band, wide Band
	rings      func() []ringTurns[T]
}

// ringTurns has cos φ and sin φ at the points of a ring.
type ringTurns[T Float] struct {
	start    int
	cos, sin []T
}

func newLadder[T Float](grid Grid, band Band, least leastTabled) *ladder[T] {
	wide := Band{band.LMax, min(band.MMax+1, band.LMax)}
	return &ladder[T]{newEngine[T](grid, wide, least), kernel.Active[T](), grid, band, wide, sync.OnceValue(func() []ringTurns[T] { return turnsOf[T](grid) })}
}

func turnsOf[T Float](grid Grid) (turns []ringTurns[T]) {
	known := map[[2]float64]ringTurns[T]{}
	for _, ring := range grid.Rings() {
		shape := [2]float64{float64(ring.Points), ring.Longitude}
		r := known[shape]
		for k := len(r.cos); k < ring.Points; k++ {
			sin, cos := math.Sincos(ring.Longitude + 2*math.Pi*float64(k)/float64(ring.Points))
			r.cos, r.sin = append(r.cos, T(cos)), append(r.sin, T(sin))
		}
		r.start, known[shape] = ring.Start, r
		turns = append(turns, r)
	}
	return turns
}

// The parts of an item are C and S of u, then C and S of v.
const partsPerItem = 4

func (e *ladder[T]) toFields(vectors, coeffs []T, count int, w weighting) {
	e.inChunks(vectors, coeffs, count, func(vectors, coeffs, parts, partCoeffs []T, count int) {
		clear(partCoeffs)
		e.eachDegree(coeffs, partCoeffs, count, w, func(coeffs, cosParts, sinParts []T, rungs []rung[T]) {
			for i := range rungs {
				r := &rungs[i]
				re, im := coeffs[r.source], coeffs[r.source+1]
				if r.fromZeroth {
					im = 0
				} else if r.toZeroth {
					re, im = 2*re, 2*im // the scalar transform does not add the conjugate at order 0
				}
				re, im = re*r.re-im*r.im, re*r.im+im*r.re
				cosParts[r.target] += re
				cosParts[r.target+1] += im
				sinParts[r.target] += r.way * im
				sinParts[r.target+1] -= r.way * re
			}
		})
		e.scalar.toFields(parts, partCoeffs, partsPerItem*count, weighting{w.quadrature, 1})
		e.eachRing(vectors, parts, count, func(component, cosPart, sinPart []T, ring ringTurns[T]) {
			e.kernels.MulShifted(component, cosPart, ring.cos, 0, 1)
			e.kernels.AddProduct(component, sinPart, ring.sin)
		})
	})
}

func (e *ladder[T]) toCoefficients(coeffs, vectors []T, count int, w weighting) {
	e.inChunks(vectors, coeffs, count, func(vectors, coeffs, parts, partCoeffs []T, count int) {
		e.eachRing(vectors, parts, count, func(component, cosPart, sinPart []T, ring ringTurns[T]) {
			e.kernels.MulShifted(cosPart, component, ring.cos, 0, 1)
			e.kernels.MulShifted(sinPart, component, ring.sin, 0, 1)
		})
		e.scalar.toCoefficients(partCoeffs, parts, partsPerItem*count, weighting{w.quadrature, 1})
		clear(coeffs)
		e.eachDegree(coeffs, partCoeffs, count, w, func(coeffs, cosParts, sinParts []T, rungs []rung[T]) {
			for i := range rungs {
				r := &rungs[i]
				re, im := cosParts[r.target]-r.way*sinParts[r.target+1], cosParts[r.target+1]+r.way*sinParts[r.target]
				re, im = re*r.re+im*r.im, im*r.re-re*r.im
				if r.fromZeroth {
					re, im = 2*re, 0 // the rung down to order −1 gives the conjugate
				}
				coeffs[r.source] += re
				coeffs[r.source+1] += im
			}
		})
	})
}

func (e *ladder[T]) inChunks(vectors, coeffs []T, count int, visit func(vectors, coeffs, parts, partCoeffs []T, count int)) {
	points, size := e.grid.Size(), e.band.Size()
	inChunks(count, partsPerItem*(points+e.wide.Size()), func(first, count int, work []T) {
		split := count * partsPerItem * points
		visit(vectors[2*first*points:], coeffs[2*first*size:][:2*count*size], work[:split], work[split:], count)
	})
}

func (e *ladder[T]) eachRing(vectors, parts []T, count int, visit func(component, cosPart, sinPart []T, ring ringTurns[T])) {
	points := e.grid.Size()
	parallel.Each(2*count, points, func(i int) {
		for _, ring := range e.rings() {
			on := func(fields []T, i int) []T { return fields[i*points+ring.start:][:len(ring.cos)] }
			visit(on(vectors, i), on(parts, 2*i), on(parts, 2*i+1), ring)
		}
	})
}

// A rung links a coefficient of an item's vorticity or divergence to one of a C part, by a complex factor.
type rung[T Float] struct {
	source, target       int
	re, im               T
	way                  T // 1 for up an order, and −1 for down
	fromZeroth, toZeroth bool
}

// eachDegree visits each item with each degree's rungs. A group of items shares the work of finding those.
func (e *ladder[T]) eachDegree(coeffs, partCoeffs []T, count int, w weighting, visit func(coeffs, cosParts, sinParts []T, rungs []rung[T])) {
	const mostInGroup, mostPerOrder = 32, 8
	group := min(mostInGroup, (count+parallel.Workers()-1)/parallel.Workers())
	parallel.For((count+group-1)/group, func(g int) {
		rungs := make([]rung[T], 0, mostPerOrder*e.band.MMax)
		for l := 1; l < e.band.LMax; l++ {
			// Synthesis first undoes the Laplacian. In analysis that cancels against the vector harmonics' norm.
			scale := -1.0
			if !w.quadrature {
				scale = inverseLaplacianGain(l)
			}
			rungs = e.climb(rungs[:0], l, 0, 1, scale)
			for m := 1; m < e.band.Orders(l); m++ {
				rungs = e.climb(e.climb(rungs, l, m, 1, scale*w.higherOrders), l, m, -1, scale*w.higherOrders)
			}
			for i := g * group; i < min((g+1)*group, count); i++ {
				parts := item(partCoeffs, i, partsPerItem*e.wide.Size())
				visit(item(coeffs, i, 2*e.band.Size()), parts, parts[e.wide.Size():], rungs)
			}
		}
	})
}

// climb appends the rungs that lead one way from (l, m).
func (e *ladder[T]) climb(rungs []rung[T], l, m, way int, scale float64) []rung[T] {
	const psi, chi, u, v = 0, 1, 0, 1
	link := func(source, component, degree int, factor complex128) {
		if m+way <= degree {
			rungs = append(rungs, rung[T]{
				source*e.band.Size() + e.band.Index(l, m), 2*component*e.wide.Size() + e.wide.Index(degree, m+way),
				T(real(factor)), T(imag(factor)), T(way), m == 0, m+way == 0,
			})
		}
	}
	n, k := float64(l), float64(way*m)
	southward := complex(scale*float64(way)/2*math.Sqrt((n-k)*(n+k+1)), 0)
	eastward := complex(0, -scale/2*math.Sqrt((n-k)*(n-k-1)*(2*n+1)/(2*n-1)))
	link(psi, u, l, southward)
	link(chi, v, l, -southward)
	link(chi, u, l-1, eastward)
	link(psi, v, l-1, eastward)
	return rungs
}
