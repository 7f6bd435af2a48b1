package ir

import "slices"

// A MatMul op multiplies two batches of matrices, whose leading axes broadcast.
type MatMul struct {
	allInputs
	// Turned says which factors stand for their transposes.
	Turned [2]bool
	// Exact keeps the factors from being rounded to fewer digits, as to bfloat16.
	Exact bool
}

// A Factor is a batch of matrices, each of which may stand for its transpose.
type Factor struct {
	Term
	Turned bool
}

// T returns x as a factor that stands for its transposes.
func (x Term) T() Factor { return Factor{x, true} }

// Plain returns x as a factor that stands for itself.
func (x Term) Plain() Factor { return Factor{x, false} }

func (f Factor) transpose() Factor { return Factor{f.Term, !f.Turned} }

func (f Factor) rows() int { return f.transpose().cols() }

func (f Factor) cols() int {
	if f.Turned {
		return f.Dim(-2)
	}
	return f.Dim(-1)
}

// Times returns the matrix product.
func (f Factor) Times(other Factor) Term { return f.times(other, false) }

// ExactlyTimes is Times for a product whose factors are never rounded.
func (f Factor) ExactlyTimes(other Factor) Term { return f.times(other, true) }

func (f Factor) times(b Factor, exact bool) Term {
	m, k, n := f.rows(), f.cols(), b.cols()
	batch, _ := Broadcast(f.ShapeWith(2), b.ShapeWith(2))
	shape := slices.Concat(batch, []int{m, n})
	// A single row or column has no order to lose, so it can take another shape.
	shaped := func(f Factor, rows, cols int) Term { return f.Shaped(f.ShapeWith(2, rows, cols)) }
	switch {
	case k == 1:
		return shaped(f, m, 1).Mul(shaped(b, 1, n))
	case m == 1 && n == 1:
		return shaped(f, 1, k).Mul(shaped(b, 1, k)).SumTo(shape)
	case f.Dims() > 2 && !f.Turned && b.Size() == k*n:
		// All of f meets one matrix, so its batch is only more rows.
		single := Factor{b.Shaped(b.Shape()[b.Dims()-2:]), b.Turned}
		return f.Reshape(f.Size()/k, k).Plain().times(single, exact).Shaped(shape)
	}
	return New(MatMul{Turned: [2]bool{f.Turned, b.Turned}, Exact: exact}, shape, f.Term, b.Term)
}

func (m MatMul) derive(input int, p *Pass) Term {
	left, right := p.Upstream.Plain(), Factor{p.Inputs[1], !m.Turned[1]}
	if input == 1 {
		left, right = Factor{p.Inputs[0], !m.Turned[0]}, p.Upstream.Plain()
	}
	if m.Turned[input] {
		left, right = right.transpose(), left.transpose()
	}
	return left.times(right, m.Exact).SumTo(p.Inputs[input].Shape())
}

func (m MatMul) trace(a inputAxis) int {
	rank, place := len(a.result), a.axis-(len(a.shape)-2)
	if place < 0 {
		return rank - 2 + place
	}
	if m.Turned[a.input] {
		place = 1 - place
	}
	// The rows of the first factor stay, and the columns of the second.
	if place == a.input {
		return rank - 2 + place
	}
	return mixed
}
