// Package native has the CPU's hand-written kernels: those of the primitives that cannot be fused, and those of the
// kinds that run far faster than their decompositions. Each is tested against its kind's decomposition.
//
// At the usual sizes a layer waits on memory, not on arithmetic, so these keep a block in cache from start to end:
//
//	Op                    A block is                                  Saved for the backward pass
//	ElementwiseAttention  one vector of a head's fields               the softmax and its coefficients
//	EquivariantAttention  one degree of a few samples, without m > l  Q, K and V in that layout
//	DegreeMix             the same
//	RotationalAttention   one ring of one head's rotations            each head's mean rotation
//	ChannelMLP            a strip of points in all channels           nothing
//	LocalConvolution      a stretch of a ring                         nothing
//	GatedFilter           one sample's fields, on a few rings         the coefficients of the products
//	standard attention    128 queries × 256 keys                      two numbers for each query
//
// A transformer's MLP is not fused. Its weights do not stay in cache, and its GELU is 3% of a step, so fusing it gains
// nothing that can be measured.
package native
