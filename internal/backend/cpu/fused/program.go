// Package fused runs a chain of elementwise functions and reductions, a piece at a time, so that
// the values between them stay in cache and are never stored whole.
//
// All shapes of a program broadcast to one, its domain. The domain is cut twice:
//
//   - A block holds all the values that a reduction needs, if the program goes on to read that
//     reduction. Blocks do not depend on each other, and are shared among the cores.
//   - A strip is a part of a block that fits the first cache.
//
// The instructions fall into stages, and a stage ends where a reduction must be complete. Each block
// goes through the stages in turn, and each stage runs all its instructions on one strip after another.
//
// The cuts depend on the shapes alone, so results do not depend on the number of cores.
package fused

import "github.com/sphaera/sphaera/internal/simd/kernel"

// A Kind says what an instruction does.
type Kind int

const (
	// Map applies the instruction's function to its operands, which are broadcast to its shape.
	Map Kind = iota
	// Sum adds its operand up along the axes where the instruction's shape has length 1.
	Sum
	// Max is Sum for the largest value.
	Max
)

// An Instruction computes one value. Values are numbered: first the program's inputs, then its instructions.
type Instruction struct {
	Kind     Kind
	Function kernel.Function
	Operands []int
	Shape    []int
}

// A Program lists its instructions after their operands. Shapes line up at their last axes, as in NumPy.
// A Map that is smaller than the domain must follow from a reduction of the same program.
type Program struct {
	Inputs       [][]int
	Instructions []Instruction
	// Outputs are the numbers of the values that are stored whole. They must be different instructions.
	Outputs []int
}

// CanRead reports whether a program should go on to read a reduction of its domain that has the given shape.
// If not, its blocks would be too large for the cache or too few for the cores, and a second program is better.
func CanRead(domain, reduced []int) bool {
	const largestBlock, enoughBlocks, tooSmallToShare = 1 << 16, 4, 1 << 13
	reduced = padded(reduced, len(domain))
	axis := firstDifference(domain, reduced)
	if axis == len(domain) {
		return true
	}
	block, blocks := size(domain[axis:]), size(domain[:axis])
	return block <= largestBlock && blocks >= enoughBlocks || block*blocks <= tooSmallToShare
}
