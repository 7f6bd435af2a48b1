// Package testkit holds what the tests of several packages share.
package testkit

import (
	"flag"
	"log"
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// SeededMain runs a package's tests with a fixed seed for rapid, unless the command line gives one.
func SeededMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// TakesSeconds leaves a test out of the short ones.
func TakesSeconds(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("takes seconds")
	}
}

// EachLevel runs a test's two precisions on every kernel level of this machine.
func EachLevel(t *testing.T, single, double func(*testing.T)) {
	t.Helper()
	for _, level := range kernel.Levels() {
		t.Run(level.Name, func(t *testing.T) {
			defer level.Use()()
			t.Run("float32", single)
			t.Run("float64", double)
		})
	}
}

// Tolerance picks the bound for T.
func Tolerance[T kernel.Float](single, double float64) float64 {
	if unsafe.Sizeof(T(0)) == 4 {
		return single
	}
	return double
}

// Normal returns n seeded standard normal values.
func Normal[T kernel.Float](seed uint64, n int) []T {
	rng, values := rand.New(rand.NewPCG(seed, 0)), make([]T, n)
	for i := range values {
		values[i] = T(rng.NormFloat64())
	}
	return values
}

// Convert copies values into another precision.
func Convert[To, From kernel.Float](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// Distance returns the largest difference, relative to the largest wanted value.
func Distance[W, G kernel.Float](want []W, got []G) float64 {
	var worst, scale float64
	for i, w := range want {
		worst = max(worst, math.Abs(float64(w)-float64(got[i])))
		scale = max(scale, math.Abs(float64(w)))
	}
	if scale == 0 {
		return worst
	}
	return worst / scale
}

// Close fails the test unless Distance is within the tolerance.
func Close[W, G kernel.Float](t testing.TB, want []W, got []G, tolerance float64, context ...any) {
	t.Helper()
	if len(want) != len(got) {
		t.Fatalf("got %d values, want %d %v", len(got), len(want), context)
	}
	if distance := Distance(want, got); !(distance <= tolerance) {
		t.Fatalf("relative error %.3g is above %.3g %v", distance, tolerance, context)
	}
}
