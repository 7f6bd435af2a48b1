package perceptron

import (
	"cmp"
	"fmt"
)

// A Rule says how the error travels through the stack.
type Rule int

const (
	// Transport keeps the error's sign, and carries it forward into each layer's own frame.
	Transport Rule = iota
	// Consume feeds the error in as an input, and moves each layer's output towards 1.
	// It cannot learn a classifier: it turns the error to the shorter path, and
	// that removes the label's sign. Flipping every label gives the same weights.
	Consume
)

// Settings describes how a stack learns. The zero value is Transport at a rate of 0.01.
type Settings struct {
	Rule Rule
	// Rate is the share of the error that one step corrects, in (0, 1].
	Rate float64
}

func (s Settings) withDefaults() (Settings, error) {
	s.Rate = cmp.Or(s.Rate, 0.01)
	if s.Rule != Transport && s.Rule != Consume {
		return s, fmt.Errorf("perceptron: there is no Rule %d", s.Rule)
	}
	return s, checkRate(s.Rate)
}

func checkRate(rate float64) error {
	if !(rate > 0 && rate <= 1) {
		return fmt.Errorf("perceptron: the rate must be in (0, 1], got %v", rate)
	}
	return nil
}
