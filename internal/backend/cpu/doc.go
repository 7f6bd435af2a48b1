// Package cpu is the back end that runs on the host's own cores.
//
// Its machine stands in for Gorgonia's TapeMachine, whose compiler takes quadratic time and which cannot fuse ops.
// Chains of elementwise ops and reductions become single steps of package fused, the other ops run on the kernels of
// package native, and a reshape costs nothing. An inner value has its memory from the step that makes it to the last
// one that reads it, and has its channels last if all those can work with that.
//
// A chain goes on through a reduction if that leaves four blocks or more, of up to 65,536 values each. Sums carry
// Kahan's correction. The gradients of all slices of a node are joined into one pass.
//
// Each inner value has an offset in one arena, and values that are never alive at once share a place. A step borrows an
// arena from its model for one run. On Linux, arrays of 1 MiB and more ask for huge pages. Ops in a graph of the user's
// own have no such plan, and each owns its result.
//
// # Channels last
//
// An op can offer to take its first input, or give its result, in the order of package layout. The machine takes up the
// offer for a value if every step that touches it or its gradient can. Nothing is ever converted, and inputs and
// results stay plain. These ops offer it:
//
//   - SHT and InverseSHT, for a batch on the tabled engine whose channels fill whole vectors.
//   - On coefficients, DegreeMix, ComplexDegreeMix, EquivariantAttention, GatedFilter, SphereNorm, SphereMean, and sums
//     and products of one shape.
//   - On fields, ChannelMix, ChannelMLP, GroupNorm and InstanceNorm after one of those, and all elementwise ops of one
//     shape.
//
// In this layout, the transforms, EquivariantAttention and ChannelMLP can also add to a result while it is in cache.
// The machine hands them the sum at the end of a residual path, and the sum of gradients at its start.
// Backend.PlainLayouts is the twin that all this is tested against.
package cpu
