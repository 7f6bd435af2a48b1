// Package ir has every op as plain data: a kind with attributes, on a Gorgonia graph. It knows no back end.
//
// A kind is a primitive, or has a decomposition into other kinds. A back end must run the primitives, and may
// run any other kind. [Lower] decomposes those that it declines. Each primitive's gradient is made of primitives,
// so whatever can be decomposed can be differentiated any number of times.
//
// The functions that build graphs fail by [Failf], which [Catch] turns into an error. So a formula can be
// written as one expression.
//
// # Decompositions
//
//   - A transform is a Fourier step, and products with tables that use the symmetry about the equator and skip most of
//     m > l: 0.28 of a dense product. The rings of a ragged grid are gathered.
//   - Analysis on a ragged grid is a fixed number of Chebyshev's iterations, which follows from the fit's extreme
//     eigenvalues. More than 200 is an error.
//   - Attention over many tokens goes in blocks of queries, whose scores are computed again for the gradients.
//   - A local layer is a gather and a product for each ring.
//
// # Nodes
//
// Gorgonia takes two nodes for one if their 32-bit hashes meet. So ours are not hashed: each takes a number that no
// node of its graph has, and takes another if a later stock node hits on it. Gorgonia gives no notice of an input that
// does so after our last node was made, and then the run ends with an error.
//
// No op has a random state: a value follows from its place and its row's seed by [Uniform], so every back end draws the
// same. Package graph makes the seeds from counters. [TraceSamples] follows the batch axis through a graph, to tell
// whether a batch can run in parts.
package ir
