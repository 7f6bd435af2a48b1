// Package sphaera is the root of a library for training models on the sphere, and exports nothing itself.
//
// Start with package graph to define a model, attention for its layers, and
// train to fit it. Package sphere has the transforms on plain slices, and ops
// has them as Gorgonia ops.
package sphaera
