package dataset

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSentinelsAreToldFromMeasurements(t *testing.T) {
	for _, sentinel := range []float64{-9999, -999, -99, 999, 99999, float64(float32(-999.9)), -99.99, 1e20, float64(float32(-1e34)),
		-32768, 32767, -8888, -9.99e8, 9.969209968386869e36, -12345} {
		got, found := sentinelIn([]float64{-3, 12.5, sentinel, math.NaN(), 30, sentinel}, nil)
		assert.True(t, found, sentinel)
		assert.Equal(t, sentinel, got)
		_, found = sentinelIn([]float64{-3, 12.5, sentinel}, []float64{sentinel})
		assert.False(t, found, "%v was said to be genuine", sentinel)
	}
	_, found := sentinelIn([]float64{-9999, -9999}, nil)
	assert.True(t, found, "a time that is missing whole")
	for name, field := range map[string][]float64{
		"a trench":          {-9999, -9000, 0, 5000},
		"a pressure":        {97000, 99000, 99999},
		"a point source":    {0.01, -0.02, 5000.5},
		"a shower":          {0, 0, 0, 40},
		"a negative spike":  {0, 0, -1},
		"a constant":        {999, 999},
		"a column of ozone": {7e18, 8e18, 1e19},
		"nothing":           {math.NaN()},
	} {
		_, found := sentinelIn(field, nil)
		assert.False(t, found, name)
	}
}
