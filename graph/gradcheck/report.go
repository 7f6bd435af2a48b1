package gradcheck

import "fmt"

// A Report describes the worst element of a check.
type Report struct {
	// Input is the name of the element's node, and Index its place there.
	Input string
	Index []int
	// Analytic is the backward pass's derivative, and Numeric the central difference.
	Analytic, Numeric float64
	// Error is infinite if either of them is not finite.
	Error, Tolerance float64
	// Checked is the number of elements that were compared.
	Checked int
}

// Passed reports whether every element was within the tolerance.
func (r Report) Passed() bool { return r.Checked > 0 && r.Error <= r.Tolerance }

func (r Report) String() string {
	verdict := "FAILED"
	if r.Passed() {
		verdict = "passed"
	}
	return fmt.Sprintf("%s: the worst of %d elements is %s at %v, with gradient %.6g against %.6g by differences "+
		"(error %.2g, tolerance %.2g)",
		verdict, r.Checked, r.Input, r.Index, r.Analytic, r.Numeric, r.Error, r.Tolerance)
}
