package attention_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

func TestFirstAndSecondDerivativesAtEveryKernelLevel(t *testing.T) {
	for _, level := range kernel.Levels() {
		t.Run(level.Name, func(t *testing.T) {
			defer level.Use()()
			for _, c := range gradcases.Layers() {
				assert.NoError(t, c.Verify())
			}
		})
	}
}
