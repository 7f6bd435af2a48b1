package graph

import "fmt"

// A Share is the part of a batch that a step is given, when several processes train one model.
// With it, dropout and batch normalisation act as they would on the whole batch.
type Share struct {
	// First is the place of the first sample in the whole batch, and Count the number of samples.
	First, Count int
	// Pool replaces sums over this share by those over the whole batch. The name is the layer's.
	Pool func(name string, sums []float64)
}

// SetShare is for a loop of your own. Package train calls it for a group of processes.
func (s *Step[T]) SetShare(share Share) error {
	const mostSamples = 1 << 31
	switch {
	case s == nil || s.machine == nil:
		return errNoStep
	case share.First < 0 || share.First >= mostSamples || share.Count < 1 || share.Pool == nil:
		return fmt.Errorf("graph: a share needs a Pool and samples from a place in the batch, got %d from %d", share.Count, share.First)
	}
	*s.share = share
	return nil
}

func (s *Share) pool(name string, sums []float64) {
	if s.Pool != nil {
		s.Pool(name, sums)
	}
}

// before returns how many rows of the whole batch come before this share's.
func (s *Share) before(rows int) int {
	if s.Count == 0 || rows%s.Count != 0 {
		return 0
	}
	return s.First * (rows / s.Count)
}
