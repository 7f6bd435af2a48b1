package problem

import (
	"github.com/sphaera/sphaera/graph"
)

// A goal is all that differs between the kinds of [Answer].
type goal interface {
	// fit learns what it needs from the training examples, once they have been read.
	fit() error
	targetShape(samples, steps int) []int
	// target fills a draw's.
	target(d *Draw) error
	// loss gets a nil valid if nothing can be missing.
	loss(output, target, valid *graph.Node) *graph.Node
	baselines() []Baseline
	// tally adds one draw to as many numbers as sums returns, and score makes metrics of the totals.
	sums() int
	tally(sums, output []float64, d *Draw)
	score(sums []float64) Score
}

// Each function of goals also completes the layout.
var goals = map[Answer]func(*Prepared) goal{
	Fields: newFieldGoal, Numbers: newNumberGoal, Class: newClassGoal, PointClasses: newPointClassGoal,
}
