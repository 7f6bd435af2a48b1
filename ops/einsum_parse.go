package ops

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sphaera/sphaera/internal/expr"
)

// A label names an axis. It is a letter, or a negative number that counts the axes of "..." from their end.
type label rune

func (l label) String() string {
	if l < 0 {
		return "..."
	}
	return string(l)
}

// An einsum is an equation that has been checked against its operands.
type einsum struct {
	equation string
	inputs   [][]label
	output   []label
	lengths  map[label]int
	// unnamed is the most axes that "..." stands for in any operand.
	unnamed int
}

func (e *einsum) failf(format string, args ...any) {
	expr.Failf("%q "+format, append([]any{e.equation}, args...)...)
}

func (e *einsum) shapeOf(labels []label) []int {
	shape := make([]int, len(labels))
	for i, l := range labels {
		shape[i] = e.lengths[l]
	}
	return shape
}

func parseEinsum(equation string, operands []term) *einsum {
	e := &einsum{equation: equation, lengths: map[label]int{}}
	left, right, explicit := strings.Cut(strings.Join(strings.Fields(equation), ""), "->")
	subscripts := strings.Split(left, ",")
	if len(subscripts) != len(operands) {
		e.failf("names %d operands, got %d", len(subscripts), len(operands))
	}
	for i, x := range operands {
		e.addOperand(subscripts[i], x)
	}

	all := slices.Concat(e.inputs...)
	if !explicit {
		for _, l := range all {
			if l < 0 || len(among(all, []label{l})) == 1 {
				e.output = append(e.output, l)
			}
		}
		slices.Sort(e.output)
		e.output = slices.Compact(e.output)
		return e
	}
	e.output = e.labelsOf(right, e.unnamed)
	for i, l := range e.output {
		if !slices.Contains(all, l) || slices.Index(e.output, l) < i {
			e.failf("has %v in its result twice, or in no operand", l)
		}
	}
	return e
}

func (e *einsum) addOperand(subscript string, x term) {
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
	e.inputs, e.unnamed = append(e.inputs, labels), max(e.unnamed, unnamed)
}

// labelsOf reads a subscript in which "..." stands for the given number of axes.
func (e *einsum) labelsOf(subscript string, unnamed int) (labels []label) {
	letters := func(text string) {
		for _, letter := range text {
			if !unicode.IsLetter(letter) {
				e.failf("has %q, where it needs a letter or one \"...\"", letter)
			}
			labels = append(labels, label(letter))
		}
	}
	before, after, found := strings.Cut(subscript, "...")
	letters(before)
	for back := unnamed; found && back > 0; back-- {
		labels = append(labels, label(-back))
	}
	letters(after)
	return labels
}
