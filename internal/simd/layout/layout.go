// Package layout describes a second order for the values of a tensor, with the channels last.
//
// A tensor's shape has its channels second, as users expect.
// But the transforms, the filters and the pointwise layers all work on vectors of channels.
// Where only such ops meet at a tensor, the machine lets it lie with its channels last, and nobody has to transpose it.
package layout

// A Layout is the order of a batch of fields or coefficients whose channels are last. The zero Layout is none.
//
// Fields lie as (Batch, Points, Channels). Coefficients lie degree after degree, each as (Batch, entries, Channels),
// where the entries are the real and imaginary parts of the orders m ≤ l. That is about half of them. The imaginary
// parts at m = 0 must be zero.
type Layout struct {
	Batch, Channels int
	// Points is set for fields, and LMax and MMax for coefficients.
	Points, LMax, MMax int
}

// IsCoefficients tells the two kinds apart.
func (l Layout) IsCoefficients() bool { return l.LMax > 0 }

// Size returns the number of values.
func (l Layout) Size() int { return (l.Batch*l.Points + l.RowsBelow(l.LMax)) * l.Channels }

// Entries returns the number of rows that a sample has at one degree.
func (l Layout) Entries(degree int) int { return 2 * min(degree+1, l.MMax) }

// RowsBelow returns the number of rows of all lower degrees.
func (l Layout) RowsBelow(degree int) int {
	triangle := min(degree, l.MMax)
	return l.Batch * (triangle*(triangle+1) + 2*l.MMax*(degree-triangle))
}

// DegreeAt returns the place of the first value of a sample's degree.
func (l Layout) DegreeAt(sample, degree int) int {
	return (l.RowsBelow(degree) + sample*l.Entries(degree)) * l.Channels
}

// A Side is an op's first input, or its result. Its gradient always lies as it does.
type Side struct {
	// Layout is what the op can work with, besides the plain order.
	Layout
	// ChannelsLast says that the values lie in that layout. The machine sets it for the time of one call.
	ChannelsLast bool
}

// Sides are those of one op. They are shared with its gradients.
type Sides struct{ Input, Result Side }

// Offer returns the sides of an op that can work with those layouts.
func Offer(input, result Layout) *Sides { return &Sides{Side{Layout: input}, Side{Layout: result}} }
