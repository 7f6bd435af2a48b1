package machine

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func TestCollidingHashesAreRefused(t *testing.T) {
	scalar := func(g *gorgonia.ExprGraph, name string) *gorgonia.Node {
		return gorgonia.NewScalar(g, tensor.Float64, gorgonia.WithName(name))
	}
	// A scalar input's hash is that of its type, shape and name.
	rng, names := rand.New(rand.NewPCG(1, 1)), map[uint32]string{}
	for {
		name, hash := fmt.Sprintf("%x", rng.Uint64()), fnv.New32a()
		hash.Write([]byte("float64()" + name))
		if other, ok := names[hash.Sum32()]; ok {
			g := gorgonia.NewGraph()
			a, b := scalar(g, name), scalar(g, other)
			require.Equal(t, a.Hashcode(), b.Hashcode())
			_, err := Compile(gorgonia.Must(gorgonia.Add(a, b)))
			require.ErrorIs(t, err, ErrCollision)
			return
		}
		names[hash.Sum32()] = name
	}
}

func TestRebuildingRetriesCollisionsOnly(t *testing.T) {
	errs := []error{ErrCollision, ErrCollision, fmt.Errorf("other"), nil}
	attempts := 0
	_, err := Rebuilding(func() (int, error) { attempts++; return 0, errs[attempts-1] })
	require.EqualError(t, err, "other")
}
