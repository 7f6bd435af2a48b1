package train

import (
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Accuracy returns the share of samples whose label has the largest of their
// scores (samples, classes). A tie goes to the first class, and a sample with a NaN counts as wrong.
func Accuracy[T sphere.Float](scores graph.Array[T], labels []int) (float64, error) {
	if scores.Validate() != nil || len(scores.Shape) != 2 || scores.Len() != len(labels) {
		return 0, fmt.Errorf("train: Accuracy needs scores (%d, classes) for its labels, got %d values of shape %v",
			len(labels), len(scores.Data), scores.Shape)
	}
	right, classes := 0, scores.Shape[1]
	for i, label := range labels {
		if label < 0 || label >= classes {
			return 0, fmt.Errorf("train: label %d is %d, but there are %d classes", i, label, classes)
		}
		if row := scores.Data[i*classes:][:classes]; slices.Index(row, slices.Max(row)) == label {
			right++
		}
	}
	return float64(right) / float64(len(labels)), nil
}
