// Package ops holds differentiable Gorgonia ops: transforms, layers, losses and a tensor algebra. They work
// in any ExprGraph beside stock ops, under [gorgonia.Grad] and a TapeMachine, in
// float32 and float64. [Apply] makes an op of your own from plain functions.
//
// Fields are (..., NLat, NLon) and coefficients are (..., LMax, MMax, 2), as
// package sphere lays them out. Ops on coefficients ignore entries with m > l
// and imaginary parts at m = 0: these are zero in the result and get zero gradient.
//
// Elementwise ops broadcast as NumPy does, and an axis may count from the end.
//
// A wrong shape or dtype is an error when the op is added, and names the op and the shapes.
//
// Each node owns the memory of its result, and writes to it again on the next
// run. A stock op that follows may overwrite it too, so take results with
// [Capture] or [gorgonia.Read]. A graph must not run on two machines at once.
package ops
