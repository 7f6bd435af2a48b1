// Package perceptron is a stack of quaternion perceptrons that learns without
// gradients: it acts, observes its error as a rotation, and sends that error
// forward through the layers to correct them.
//
// Those three stages are Gorgonia ops in a graph of the stack's own, which
// holds no gradient node. All arithmetic is in float64.
//
// A stack of any depth is one rotation of R⁴, so it is a linear classifier of
// points on the unit sphere S³. A [Product] is not linear. docs/quaternions.md derives the two rules.
package perceptron
