package native

import (
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/simd/layout"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/sphere"
)

// A Kernel computes one op, and perhaps its [ir.Gradient] ops. It serves one run at a time.
type Kernel struct {
	Forward value.Compute
	// Gradients has a function for each input that has a gradient. Joint stands for it if the gradients share
	// work, and gives those of the first JointInputs. Both take the inputs of a gradient op.
	Gradients   []value.Compute
	Joint       func(dst, in []value.Buffer) error
	JointInputs int
	// ReadsResult says that those read the op's result, whose memory is otherwise free to be used again.
	ReadsResult bool
	// Saved, if set, is memory that the op leaves for its gradients.
	Saved *Saved
	// Sides, if set, lets the first input and the result lie with their channels last.
	Sides *layout.Sides
	// LendAddend, if set, lets a sum be folded into Forward's result or Joint's first, where that has its
	// channels last. Until it is called again with an empty buffer, the kernel adds the given values, which
	// lie as that result does.
	LendAddend func(value.Buffer)
	// UseBFloat16, if set, makes its matrix products round their factors from now on.
	UseBFloat16 func()
	// ExpectGradients, if set, must be called before a run that the gradients will follow.
	ExpectGradients func()
}

// Saved is some values in the op's precision.
// Whoever runs the op or one of its gradients calls Lend first, to say where they lie.
type Saved struct {
	Size int
	Lend func(value.Buffer)
}

// Offers reports whether there is a kernel for an op and its gradients.
// The other ops run as fast decomposed, or faster.
func Offers(v *ir.Value) bool {
	switch kind := v.Kind.(type) {
	case ir.Fourier, ir.Divisor:
		return false
	case ir.Surprise:
		return kind.Axis == len(v.Shape)
	case ir.GatedFilter:
		return staysInCache(kind.Grid)
	case ir.GroupNorm:
		return mayHaveChannelsLast(v.Inputs[0])
	}
	return true
}

// For returns a new kernel for a primitive, or for an op that is offered. It is nil for one that is fused or is a view.
func For(v *ir.Value) *Kernel {
	if own, ok := v.Kind.(ir.Custom); ok {
		return &Kernel{
			Forward: own.Forward, Gradients: own.Gradients, Joint: own.Joint, JointInputs: len(v.Inputs),
			ReadsResult: !own.Pointwise,
		}
	}
	return value.ByDtype(v.Dtype, kernelFor[float32], kernelFor[float64])(v)
}

func kernelFor[T sphere.Float](v *ir.Value) *Kernel {
	d := definitionOf[T](v)
	if d.forward == nil {
		return nil
	}
	k := &Kernel{
		Forward: value.Typed(d.forward), ReadsResult: d.readsResult, Saved: savedMemory(d.saved), Sides: d.sides,
		ExpectGradients: d.expectGradients,
	}
	for _, gradient := range d.gradients {
		k.Gradients = append(k.Gradients, value.Typed(func(dst []T, in [][]T) error {
			gradient(dst, passOf(in))
			return nil
		}))
	}
	if d.joint != nil {
		k.JointInputs = len(v.Inputs) - d.constants
		k.Joint = func(dst, in []value.Buffer) error {
			d.joint(value.AllAs[T](dst), passOf(value.AllAs[T](in)))
			return nil
		}
	}
	if d.sum != nil {
		k.LendAddend = func(addend value.Buffer) { d.sum.addend = value.As[T](addend) }
	}
	if d.products != nil && ir.RoundsFactors(v.Kind) {
		k.UseBFloat16 = d.products.UseBFloat16
	}
	return k
}

// definitionOf lists what the CPU offers.
func definitionOf[T sphere.Float](v *ir.Value) definition[T] {
	in := make([][]int, len(v.Inputs))
	for i, input := range v.Inputs {
		in[i] = input.Shape
	}
	switch kind := v.Kind.(type) {
	case ir.Arrange:
		return arrange[T](kind, in, v.Shape)
	case ir.Transpose:
		return transpose[T](kind, in[0])
	case ir.MatMul:
		return multiply[T](kind, in, v.Shape)
	case ir.Gather:
		return gather[T](kind.Lookup)
	case ir.Scatter:
		return scatter[T](kind.Lookup)
	case ir.Erf:
		return erf[T]()
	case ir.Uniform:
		return uniform[T]()
	case ir.Pool:
		return pool[T](kind)
	case ir.Check:
		return check[T](kind)
	case ir.Dropout:
		return dropout[T](kind)
	case ir.Standings:
		return standings[T](v.Shape)
	case ir.Linear:
		return linear[T](in)
	case ir.ChannelMix:
		return channelMix[T](in)
	case ir.ChannelMLP:
		return channelMLP[T](in)
	case ir.Softmax:
		return softmax[T](kind, v.Shape)
	case ir.LayerNorm:
		return layerNorm[T](kind, v.Shape)
	case ir.GroupNorm:
		return groupNorm[T](kind, v.Shape)
	case ir.HeadOverlap:
		return headOverlap[T](in[0])
	case ir.Attention:
		return attend[T](kind, in)
	case ir.Transform:
		return transform[T](kind, in[0], v.Shape)
	case ir.Evaluate:
		return evaluate[T](kind)
	case ir.DegreeDot:
		return degreeDot[T](kind.OrderWeights, in[0])
	case ir.DegreeScale:
		return degreeScale[T](kind.OrderWeights, v.Shape)
	case ir.Resize:
		return resize[T](in[0], v.Shape)
	case ir.Surprise:
		return surprise[T](in[0])
	case ir.ComplexProduct:
		return complexProduct[T](kind, in)
	case ir.DegreeMix:
		return degreeMix[T](in)
	case ir.SphereNorm:
		return sphereNorm[T](kind, v.Shape)
	case ir.SphereMean:
		return sphereMean[T](kind, in[0], v.Shape)
	case ir.ElementwiseAttention:
		return elementwiseAttention[T](kind, in)
	case ir.EquivariantAttention:
		return equivariantAttention[T](in)
	case ir.GatedFilter:
		return gated[T](kind, in[0], v.Shape)
	case ir.RotationTransform:
		return rotationTransform[T](kind)
	case ir.RotationalAttention:
		return rotationalAttention[T](kind, in)
	case ir.LocalConvolution:
		return localConvolution[T](kind, in)
	case ir.NeighbourhoodAttention:
		return neighbourhoodAttention[T](kind, in)
	}
	return definition[T]{}
}
