// Package suite is the one set of tests that every back end must pass. It holds each op and layer on that back end
// against the CPU's kernels, in value and gradient. A back end that declines a kind so tests its decomposition.
package suite

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/sphere"
)

// Run must not run beside other tests that make models, since it chooses the back end of the process.
func Run[T sphere.Float](t *testing.T, b backend.Backend) {
	for _, c := range append(gradcases.All(), harderCases()...) {
		t.Run(c.Name, func(t *testing.T) {
			agreement, err := gradcases.OnBackend[T](c, b)
			if !c.HasSecondDerivative() {
				require.ErrorContains(t, err, "runs only on the CPU")
				return
			}
			require.NoError(t, err)
			require.True(t, agreement.Passed(), "%+v", agreement)
		})
	}
}
