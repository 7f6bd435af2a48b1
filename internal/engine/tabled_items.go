package engine

// This file moves a block's values between the caller's items and the engine's packets.

// ringAt returns the block's values of map c from the start of a ring on.
// The stride is from point to point if the channels are last, and else from item to item.
func (b *block[T]) ringAt(c, start int) (values []T, stride int) {
	if lie := &b.all.fieldsLie; lie.ChannelsLast {
		return b.all.fields[(b.first/lie.Channels*lie.Points+start)*lie.Channels+b.first%lie.Channels:], lie.Channels
	}
	return b.all.fields[(b.first*len(b.parts)+c)*b.gridSize+start:], len(b.parts) * b.gridSize
}

// loadRing sets the first vector of each packet. Like the next two, it does nothing for noRing.
func (b *block[T]) loadRing(packets []T, c, start, points int) {
	if start == NoRing {
		return
	}
	k := b.kernels
	if ring, stride := b.ringAt(c, start); b.all.fieldsLie.ChannelsLast {
		k.CopyRows(packets, k.PacketSize(), ring, stride, points, b.count)
	} else {
		k.Transpose(packets, k.PacketSize(), ring, stride, b.count, points)
	}
}

func (b *block[T]) storeRing(packets []T, c, start, points int) {
	if start == NoRing {
		return
	}
	k := b.kernels
	if ring, stride := b.ringAt(c, start); b.all.fieldsLie.ChannelsLast {
		b.storeRows(ring, stride, packets, k.PacketSize(), points)
	} else {
		k.Transpose(ring, stride, packets, k.PacketSize(), points, b.count)
	}
}

// storeRows writes the block's vectors into a result whose channels are last.
// rest runs from the first of those places to the result's end.
func (b *block[T]) storeRows(rest []T, stride int, vectors []T, vectorsStride, rows int) {
	if addend := b.all.addend; addend != nil {
		b.kernels.AddRows(rest, addend[len(addend)-len(rest):], stride, vectors, vectorsStride, rows, b.count)
	} else {
		b.kernels.CopyRows(rest, stride, vectors, vectorsStride, rows, b.count)
	}
}

func (b *block[T]) prefetchRing(c, start, points int) {
	// In the plain order, the processor finds long rings by itself, and small batches are in its cache already.
	const shortRing, cachedValues = 512, 1 << 19
	if start == NoRing {
		return
	}
	if ring, stride := b.ringAt(c, start); b.all.fieldsLie.ChannelsLast {
		b.kernels.Prefetch(ring, stride, points, b.count)
	} else if points <= shortRing && len(b.all.fields) > cachedValues {
		b.kernels.Prefetch(ring, stride, b.count, points)
	}
}

// coefficientsAt is ringAt for degree l.
func (b *block[T]) coefficientsAt(c, l int) (values []T, stride int) {
	if lie := &b.all.coeffsLie; lie.ChannelsLast {
		return b.all.coeffs[lie.DegreeAt(b.first/lie.Channels, l)+b.first%lie.Channels:], lie.Channels
	}
	return b.all.coeffs[(b.first*len(b.parts)+c)*b.band.size()+b.band.index(l, 0):], len(b.parts) * b.band.size()
}

// degreeRow returns the packets of degree l, rounded up to whole tiles of the transpose.
func (b *block[T]) degreeRow(c, l int) (row []T, vectors int) {
	lanes := b.kernels.Lanes
	vectors = min((2*b.band.orders(l)+lanes-1)&^(lanes-1), 2*b.band.MMax)
	return b.degreeAt(c, l, 0)[:vectors*lanes], vectors
}

// turnSecond multiplies the second coefficients of a degree by i, or divides them, with the sign that they have.
func (b *block[T]) turnSecond(row []T, l int, way float64) {
	factors := b.timesI
	if way*b.secondSign() < 0 {
		factors = b.overI
	}
	b.kernels.Twist(row, factors[:2*b.band.orders(l)])
}

func (b *block[T]) storeDegree(l int) {
	k := b.kernels
	for c := range b.parts {
		coeffs, stride := b.coefficientsAt(c, l)
		if b.all.coeffsLie.ChannelsLast { // which only spin 0 has
			b.storeRows(coeffs, stride, b.degreeAt(c, l, 0), k.Lanes, 2*b.band.orders(l))
			continue
		}
		written := 0
		if l >= b.Spin {
			var row []T
			row, written = b.degreeRow(c, l)
			clear(row[b.band.orders(l)*k.PacketSize():])
			if c == 1 {
				b.turnSecond(row, l, -1)
			}
			k.Transpose(coeffs, stride, row, k.Lanes, written, b.count)
		}
		k.CopyRows(coeffs[written:], stride, b.zeros, 0, b.count, 2*b.band.MMax-written)
	}
}

func (b *block[T]) loadDegree(l int) {
	k := b.kernels
	for c := 0; c < len(b.parts) && l >= b.Spin; c++ {
		row, vectors := b.degreeRow(c, l)
		coeffs, stride := b.coefficientsAt(c, l)
		if b.all.coeffsLie.ChannelsLast {
			k.CopyRows(row, k.Lanes, coeffs, stride, 2*b.band.orders(l), b.count)
			continue
		}
		if b.count < k.Lanes {
			clear(row)
		}
		k.Transpose(row, k.Lanes, coeffs, stride, b.count, vectors)
		if c == 1 {
			clear(row[k.Lanes:][:k.Lanes]) // the imaginary parts at order 0 are to be ignored
			b.turnSecond(row, l, 1)
		}
	}
}
