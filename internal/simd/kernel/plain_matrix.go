package kernel

func plainProduct[T Float](
	m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, startRow int,
) {
	for i := range m {
		sums, left := c[i*cRow:][:n], a[i*aRow:]
		if start == nil {
			clear(sums)
		} else {
			copy(sums, start[i*startRow:][:n])
		}
		p := 0
		// Four terms at a time save three loads and stores of each sum.
		for ; p+4 <= k; p += 4 {
			a0 := left[p*aCol]
			a1 := left[(p+1)*aCol]
			a2 := left[(p+2)*aCol]
			a3 := left[(p+3)*aCol]
			b0 := b[p*bRow:][:n]
			b1 := b[(p+1)*bRow:][:n]
			b2 := b[(p+2)*bRow:][:n]
			b3 := b[(p+3)*bRow:][:n]
			for j := range sums {
				sums[j] += a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
			}
		}
		for ; p < k; p++ {
			plainAddScaled(sums, sums, b[p*bRow:], left[p*aCol])
		}
	}
}

func plainTranspose[T Float](dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	for i := range rows {
		for j, v := range src[i*srcRow:][:cols] {
			dst[j*dstRow+i] = v
		}
	}
}

func plainCopyRows[T Float](dst []T, dstRow int, src []T, srcRow, rows, cols int) {
	for i := range rows {
		copy(dst[i*dstRow:][:cols], src[i*srcRow:])
	}
}

func plainAddRows[T Float](dst, addend []T, dstRow int, src []T, srcRow, rows, cols int) {
	for i := range rows {
		for j := range cols {
			dst[i*dstRow+j] = addend[i*dstRow+j] + src[i*srcRow+j]
		}
	}
}

func plainScaleColumns[T Float](dst []T, dstRow int, x []T, xRow, rows int, factors []T) {
	for i := range rows {
		plainMulShifted(dst[i*dstRow:][:len(factors)], x[i*xRow:], factors, 0, 1)
	}
}

func plainDotColumns[T Float](sums, x []T, xRow int, y []T, yRow, rows int) {
	for i := range rows {
		plainAddProduct(sums, x[i*xRow:], y[i*yRow:])
	}
}

func plainCombineColumns[T Float](dst, x, y []T, rows int, centres, ofX, ofY, shifts []T) {
	for i := range rows {
		for j, centre := range centres {
			at := i*len(centres) + j
			dst[at] = shifts[j] + (x[at]-centre)*ofX[j] + y[at]*ofY[j]
		}
	}
}

func plainSumShifted[T Float](dst, src []T, offsets []int, weights []T) {
	clear(dst)
	for i, weight := range weights {
		plainAddScaled(dst, dst, src[offsets[i]:], weight)
	}
}

func (p plainPackets[T]) peak(rounds int, x T) T {
	sums := make([]T, PeakChains*p.lanes)
	for range rounds {
		plainAffine(sums, sums, 1, x*x)
	}
	return plainSum(sums)
}
