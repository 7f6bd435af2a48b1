package train

import (
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/graph"
)

// withOurBatchNorms returns the archive with each of PyTorch's batch norms as [graph.Scope.BatchNorm] keeps it.
// running_mean and running_var become the two rows of running. num_batches_tracked has no effect on a prediction,
// and goes. isOwn tells the names that the model uses itself.
func (a Archive) withOurBatchNorms(isOwn func(name string) bool) Archive {
	if a.Texts[versionKey] != "" { // we wrote it
		return a
	}
	ours := Archive{Tensors: maps.Clone(a.Tensors), Unread: maps.Clone(a.Unread)}
	for name, means := range a.Tensors {
		layer, isMean := strings.CutSuffix(name, "running_mean")
		variances, hasVariances := a.Tensors[layer+"running_var"]
		_, taken := a.Tensors[layer+"running"]
		if !isMean || !hasVariances || taken || isOwn(name) || !slices.Equal(means.Shape, variances.Shape) {
			continue
		}
		running := graph.NewArray(slices.Concat(means.Data, variances.Data), append([]int{2}, means.Shape...)...)
		ours.Tensors[layer+"running"] = Tensor{running, means.Single}
		for _, theirs := range []string{"running_mean", "running_var", "num_batches_tracked"} {
			delete(ours.Tensors, layer+theirs)
			delete(ours.Unread, layer+theirs)
		}
	}
	return ours
}
