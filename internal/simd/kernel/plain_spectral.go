package kernel

import "math"

// plainPackets has the twins that depend on the geometry of a vector.
type plainPackets[T Float] struct{ lanes, chunkVectors int }

// get returns the complex number in the lane that starts at x[i].
func (p plainPackets[T]) get(x []T, i int) complex128 {
	return complex(float64(x[i]), float64(x[i+p.lanes]))
}

func (p plainPackets[T]) set(x []T, i int, v complex128) { x[i], x[i+p.lanes] = T(real(v)), T(imag(v)) }

func pair[T Float](x []T, i int) complex128 { return complex(float64(x[2*i]), float64(x[2*i+1])) }

func scale(v complex128, by float64) complex128 { return complex(real(v)*by, imag(v)*by) }
func conj(v complex128) complex128              { return complex(real(v), -imag(v)) }
func timesI(v complex128) complex128            { return complex(-imag(v), real(v)) }

func (p plainPackets[T]) pass(radix int) func(dst, src, twiddles []T, groups, span int) {
	var roots [8][8]complex128
	for j := range radix {
		for k := range radix {
			sin, cos := math.Sincos(-2 * math.Pi * float64(j*k%radix) / float64(radix))
			roots[j][k] = complex(cos, sin)
		}
	}
	return func(dst, src, twiddles []T, groups, span int) {
		run := span * 2 * p.lanes
		var in [8]complex128
		for group := range groups {
			for packet := 0; packet < run; packet += 2 * p.lanes {
				for i := packet; i < packet+p.lanes; i++ {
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

func (p plainPackets[T]) twist(packets, factors []T) {
	for j := range len(factors) / 2 {
		for lane := range p.lanes {
			i := j*2*p.lanes + lane
			p.set(packets, i, p.get(packets, i)*pair(factors, j))
		}
	}
}

// eachOrder visits every lane of every order, with its places among the orders and at the packets ±m.
func (p plainPackets[T]) eachOrder(
	stride, count int, packets, scales []T, visit func(order, up, down int, by float64),
) {
	for m := range count {
		up := m * 2 * p.lanes
		down := (len(packets) - up) % len(packets)
		for lane := range p.lanes {
			visit(m*stride+lane, up+lane, down+lane, float64(scales[min(m, 1)*p.lanes+lane]))
		}
	}
}

func (p plainPackets[T]) fold(orders []T, stride, count int, packets, scales []T) {
	p.eachOrder(stride, count, packets, scales, func(order, up, down int, by float64) {
		a, b := p.get(packets, up), conj(p.get(packets, down))
		north, south := a+b, timesI(b-a)
		p.set(orders, order, scale(north+south, by))
		p.set(orders, order+2*p.lanes, scale(north-south, by))
	})
}

func (p plainPackets[T]) unfold(orders []T, stride, count int, packets, scales []T) {
	p.eachOrder(stride, count, packets, scales, func(order, up, down int, by float64) {
		even, odd := p.get(orders, order), p.get(orders, order+2*p.lanes)
		if up == down {
			even, odd = complex(real(even), 0), complex(real(odd), 0)
		}
		north, south := scale(even+odd, by), scale(even-odd, by)
		p.set(packets, down, north+timesI(south))
		p.set(packets, up, conj(north)+timesI(conj(south)))
	})
}

func (p plainPackets[T]) sumDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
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

// eachShiftedValue visits both sets of every degree on each ring of a chunk, with the set's place among the rings.
func (p plainPackets[T]) eachShiftedValue(
	stride int, cos, seeds, steps []T, visit func(at, lane, term int, value float64),
) {
	chunk := p.chunkVectors * p.lanes
	for ring := range chunk {
		previous, current := seeds[ring], seeds[chunk+ring]
		for l := range len(steps) / 2 {
			for set, factor := range [2]T{1, cos[chunk+ring]} {
				visit(ring/p.lanes*stride+2*set*p.lanes+ring%p.lanes, ring%p.lanes, 2*l+set, float64(factor*current))
			}
			previous, current = current, (steps[2*l]*cos[ring]+steps[2*l+1])*current-previous
		}
	}
}

func (p plainPackets[T]) sumShiftedDegrees(degrees, rings []T, stride int, cos, seeds, steps []T) {
	for vector := range p.chunkVectors {
		clear(rings[vector*stride:][:4*p.lanes])
	}
	p.eachShiftedValue(stride, cos, seeds, steps, func(at, _, term int, value float64) {
		p.set(rings, at, p.get(rings, at)+scale(pair(degrees, term), value))
	})
}

func (p plainPackets[T]) sumShiftedRings(degrees, rings []T, stride int, cos, seeds, steps []T) {
	p.eachShiftedValue(stride, cos, seeds, steps, func(at, lane, term int, value float64) {
		sum := term*2*p.lanes + lane
		p.set(degrees, sum, p.get(degrees, sum)+scale(p.get(rings, at), value))
	})
}
