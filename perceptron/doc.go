// Package perceptron is a stack of quaternion perceptrons that learns without
// gradients: it acts, observes its error as a rotation, and sends that error
// forward through the layers to correct them.
//
// Those three stages are Gorgonia ops in a graph of the stack's own, which
// holds no gradient node. All arithmetic is in float64.
//
// A stack of any depth is one rotation of R⁴, so it is a linear classifier of
// points on the unit sphere S³. A [Product] is not linear. docs/quaternions.md compares the two rules.
//
// # Correcting a layer
//
// A layer is out = B·x·A. To turn its output into out·E^η, take h = E^(η/2), and then
//
//	A ← A·h,   B ← (out·h·out⁻¹)·B.
//
// Each weight takes half of the turn, and the result is exact. The scheme's source leaves that split open. An output
// exactly opposite its target has no shortest path, and turns about a fixed axis.
//
// With n layers, A = A_1⋯A_n and the error R, [Transport] starts from E = A·R·A⁻¹. At layer i it sets E ← A_i⁻¹·E·A_i,
// and corrects that layer by E^(η/n). The stack's output becomes exactly out·R^η.
//
// A product of W branches starts from E = target·out⁻¹. At branch b_i it sets E ← b_i⁻¹·E·b_i, and corrects the branch
// by E^(η/W).
package perceptron
