package sphere

import "errors"

// Resize moves coefficients to another band. It drops what that lacks, and gives
// zero for what it adds. It takes a batch and a destination as a [Plan] does.
func Resize[T Float](dst, coeffs []T, from, to Band) ([]T, error) {
	if err := to.Validate(); err != nil {
		return nil, err
	}
	dst, count, err := coefficientBatch("Resize", dst, to.Size(), coeffs, from)
	clear(dst)
	common := from.intersect(to)
	for i := range count {
		in, out := item(coeffs, i, from.Size()), item(dst, i, to.Size())
		for l := range common.LMax {
			copy(out[to.Index(l, 0):], in[from.Index(l, 0):from.Index(l, common.Orders(l))])
			out[to.Index(l, 0)+1] = 0
		}
	}
	return dst, err
}

// Resample moves fields to another grid, by way of the band that both hold: the
// common part of their [Grid.UsualBand]. It plans both transforms on each call, so
// for repeated use, or another band, keep two plans and call them in turn.
func Resample[T Float](dst, fields []T, from, to Grid) ([]T, error) {
	if err := errors.Join(from.Validate(), to.Validate()); err != nil {
		return nil, err
	}
	dst, _, err := batchOf("Resample", dst, to.Size(), fields, from.Size())
	if err != nil {
		return nil, err
	}
	band := from.UsualBand().intersect(to.UsualBand())
	source, sourceErr := NewPlan[T](from, band)
	target, targetErr := NewPlan[T](to, band)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return nil, err
	}
	coeffs, err := source.Analyze(nil, fields)
	if err != nil {
		return nil, err
	}
	return target.Synthesize(dst, coeffs)
}

func (b Band) intersect(other Band) Band {
	return Band{min(b.LMax, other.LMax), min(b.MMax, other.MMax)}
}
