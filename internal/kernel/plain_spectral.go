package kernel

import "math"

// plainPoints has the twins that depend on the geometry of a vector.
type plainPoints[T Float] struct{ lanes, chunkVectors int }

// get returns the complex number in the lane that starts at x[i].
func (p plainPoints[T]) get(x []T, i int) complex128 {
	return complex(float64(x[i]), float64(x[i+p.lanes]))
}

func (p plainPoints[T]) set(x []T, i int, v complex128) { x[i], x[i+p.lanes] = T(real(v)), T(imag(v)) }

func pair[T Float](x []T, i int) complex128 { return complex(float64(x[2*i]), float64(x[2*i+1])) }

func scale(v complex128, by float64) complex128 { return complex(real(v)*by, imag(v)*by) }
func conj(v complex128) complex128              { return complex(real(v), -imag(v)) }
func timesI(v complex128) complex128            { return complex(-imag(v), real(v)) }

func (p plainPoints[T]) pass(radix int) func(dst, src, twiddles []T, groups, span int) {
	var roots [5][5]complex128
	for j := range radix {
		for k := range radix {
			sin, cos := math.Sincos(-2 * math.Pi * float64(j*k%radix) / float64(radix))
			roots[j][k] = complex(cos, sin)
		}
	}
	return func(dst, src, twiddles []T, groups, span int) {
		run := span * 2 * p.lanes
		var in [5]complex128
		for group := range groups {
			for point := 0; point < run; point += 2 * p.lanes {
				for i := point; i < point+p.lanes; i++ {
					for k := range radix {
						in[k] = p.get(src, (k*groups+group)*run+i)
					}
					for j := range radix {
						sum := in[0]
						for k := 1; k < radix; k++ {
							sum += in[k] * roots[j][k]
						}
						if j > 0 {
							sum *= pair(twiddles, group*(radix-1)+j-1)
						}
						p.set(dst, (group*radix+j)*run+i, sum)
					}
				}
			}
		}
	}
}

func (p plainPoints[T]) twist(points, factors []T) {
	for j := range len(factors) / 2 {
		for lane := range p.lanes {
			i := j*2*p.lanes + lane
			p.set(points, i, p.get(points, i)*pair(factors, j))
		}
	}
}

// eachOrder visits every lane of every order, with its places among the orders and at the points ±m.
func (p plainPoints[T]) eachOrder(stride, count int, points, scales []T, visit func(order, up, down int, by float64)) {
	for m := range count {
		up := m * 2 * p.lanes
		down := (len(points) - up) % len(points)
		for lane := range p.lanes {
			visit(m*stride+lane, up+lane, down+lane, float64(scales[min(m, 1)*p.lanes+lane]))
		}
	}
}

func (p plainPoints[T]) fold(orders []T, stride, count int, points, scales []T) {
	p.eachOrder(stride, count, points, scales, func(order, up, down int, by float64) {
		a, b := p.get(points, up), conj(p.get(points, down))
		north, south := a+b, timesI(b-a)
		p.set(orders, order, scale(north+south, by))
		p.set(orders, order+2*p.lanes, scale(north-south, by))
	})
}

func (p plainPoints[T]) unfold(orders []T, stride, count int, points, scales []T) {
	p.eachOrder(stride, count, points, scales, func(order, up, down int, by float64) {
		even, odd := p.get(orders, order), p.get(orders, order+2*p.lanes)
		if up == down {
			even, odd = complex(real(even), 0), complex(real(odd), 0)
		}
		north, south := scale(even+odd, by), scale(even-odd, by)
		p.set(points, down, north+timesI(south))
		p.set(points, up, conj(north)+timesI(conj(south)))
	})
}

func (p plainPoints[T]) sumDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
	chunk := p.chunkVectors * p.lanes
	for ring := range chunk {
		var sums [2]complex128
		previous, current := seeds[ring], seeds[chunk+ring]
		for l, step := range steps {
			sums[l%2] += scale(pair(degrees, l), float64(current))
			previous, current = current, step*cos[ring]*current-previous
		}
		at := ring/p.lanes*stride + ring%p.lanes
		p.set(rings, at, sums[0])
		p.set(rings, at+2*p.lanes, sums[1])
	}
}

func (p plainPoints[T]) sumRings(degrees, rings []T, stride int, cos, seeds, steps []T) {
	chunk := p.chunkVectors * p.lanes
	for ring := range chunk {
		lane := ring % p.lanes
		at := ring/p.lanes*stride + lane
		values := [2]complex128{p.get(rings, at), p.get(rings, at+2*p.lanes)}
		previous, current := seeds[ring], seeds[chunk+ring]
		for l, step := range steps {
			sum := l*2*p.lanes + lane
			p.set(degrees, sum, p.get(degrees, sum)+scale(values[l%2], float64(current)))
			previous, current = current, step*cos[ring]*current-previous
		}
	}
}
