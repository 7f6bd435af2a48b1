// Package einsum reads equations in NumPy's notation, such as "bij,bjk->bik", and checks them against the shapes of
// their operands. Its errors are those of [ir.Failf].
package einsum

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sphaera/sphaera/internal/ir"
)

// A Label names an axis. It is a letter, or a negative number that counts the axes of "..." from their end.
type Label rune

func (l Label) String() string {
	if l < 0 {
		return "..."
	}
	return string(l)
}

// An Equation has been checked against its operands.
type Equation struct {
	text string
	// Inputs and Output have a label for each axis.
	Inputs  [][]Label
	Output  []Label
	lengths map[Label]int
	// unnamed is the most axes that "..." stands for in any operand.
	unnamed int
}

func (e *Equation) failf(format string, args ...any) {
	ir.Failf("%q "+format, append([]any{e.text}, args...)...)
}

// ShapeOf returns the length of each label's axis, after broadcasting.
func (e *Equation) ShapeOf(labels []Label) []int {
	shape := make([]int, len(labels))
	for i, l := range labels {
		shape[i] = e.lengths[l]
	}
	return shape
}

// Parse works out the result's labels if the equation has no "->".
func Parse(equation string, operands []ir.Term) *Equation {
	e := &Equation{text: equation, lengths: map[Label]int{}}
	left, right, explicit := strings.Cut(strings.Join(strings.Fields(equation), ""), "->")
	subscripts := strings.Split(left, ",")
	if len(subscripts) != len(operands) {
		e.failf("names %d operands, got %d", len(subscripts), len(operands))
	}
	for i, x := range operands {
		e.addOperand(subscripts[i], x)
	}

	all := slices.Concat(e.Inputs...)
	if !explicit {
		for _, l := range all {
			if l < 0 || len(Among(all, []Label{l})) == 1 {
				e.Output = append(e.Output, l)
			}
		}
		slices.Sort(e.Output)
		e.Output = slices.Compact(e.Output)
		return e
	}
	e.Output = e.labelsOf(right, e.unnamed)
	for i, l := range e.Output {
		if !slices.Contains(all, l) || slices.Index(e.Output, l) < i {
			e.failf("has %v in its result twice, or in no operand", l)
		}
	}
	return e
}

func (e *Equation) addOperand(subscript string, x ir.Term) {
	unnamed := x.Dims() - len(e.labelsOf(subscript, 0))
	labels := e.labelsOf(subscript, max(unnamed, 0))
	if len(labels) != x.Dims() {
		e.failf("names the axes %q for an operand of shape %v", subscript, x.Shape())
	}
	for axis, l := range labels {
		n, known := x.Dim(axis), e.lengths[l]
		if own := x.Dim(slices.Index(labels, l)); own != n {
			e.failf("takes a diagonal along %v, whose lengths are %d and %d", l, own, n)
		}
		if known > 1 && n > 1 && n != known {
			e.failf("has %v with the lengths %d and %d", l, known, n)
		}
		e.lengths[l] = max(known, n)
	}
	e.Inputs, e.unnamed = append(e.Inputs, labels), max(e.unnamed, unnamed)
}

// labelsOf reads a subscript in which "..." stands for the given number of axes.
func (e *Equation) labelsOf(subscript string, unnamed int) (labels []Label) {
	letters := func(text string) {
		for _, letter := range text {
			if !unicode.IsLetter(letter) {
				e.failf("has %q, where it needs a letter or one \"...\"", letter)
			}
			labels = append(labels, Label(letter))
		}
	}
	before, after, found := strings.Cut(subscript, "...")
	letters(before)
	for back := unnamed; found && back > 0; back-- {
		labels = append(labels, Label(-back))
	}
	letters(after)
	return labels
}

// Among returns the labels that the other list has too.
func Among(labels, other []Label) []Label {
	return slices.DeleteFunc(slices.Clone(labels), func(l Label) bool { return !slices.Contains(other, l) })
}

// Without returns the labels that the other list lacks.
func Without(labels, other []Label) []Label {
	return slices.DeleteFunc(slices.Clone(labels), func(l Label) bool { return slices.Contains(other, l) })
}
