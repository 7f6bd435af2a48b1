// Package attention has spherical and standard multi-head attention, as layers
// for package graph. A layer is a description: its parameters live in the scope
// that it is applied in.
//
//	layer := attention.SphericalMultiHeadAttention{InChannels: 32, OutChannels: 32, Heads: 4}
//	x = x.Add(layer.Apply(s.In("attention"), x))
package attention
