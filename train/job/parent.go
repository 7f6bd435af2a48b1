package job

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// loadParent fills in the settings that the run to start from decides.
func (t *trainer) loadParent() (err error) {
	s := &t.settings
	if s.From == "" {
		return nil
	}
	t.parent, err = LoadWith(s.From, s.OwnFamily)
	if err != nil {
		return fmt.Errorf("the run to start from: %w", err)
	}
	if t.parent.config.Format == 1 {
		return fmt.Errorf("%s is of format 1, whose models are too unlike today's to start from: train a new one",
			s.From)
	}
	then, asked := t.parent.config, s.Options
	if s.OwnFamily == nil {
		s.Model = cmp.Or(s.Model, then.Model)
	}
	s.Options = models.Options{
		Width:   cmp.Or(asked.Width, then.Width),
		Depth:   cmp.Or(asked.Depth, then.Depth),
		Heads:   cmp.Or(asked.Heads, then.Heads),
		Vectors: asked.Vectors || then.Vectors, Equivariant: asked.Equivariant || then.Equivariant, Dtype: then.Dtype,
	}
	family, err := s.family(task.About{})
	if err == nil && (family.Describe().Name != then.Model || s.Options != then.Options) {
		return fmt.Errorf("a run that starts from %s has its model, %s of width %d and depth %d: "+
			"leave out the model's settings", s.From, then.Model, then.Width, then.Depth)
	}
	s.Dtype = cmp.Or(asked.Dtype, then.Dtype)
	s.BFloat16 = asked.BFloat16
	s.Recompute = asked.Recompute
	return err
}

// describeParent knows a run by its weights, wherever its folder has been moved to.
func (t *trainer) describeParent() string {
	weights, hash := t.parent.model.Weights().Tensors, fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		_ = binary.Write(hash, binary.LittleEndian, weights[name].Data) // a hash cannot fail
	}
	return fmt.Sprintf("the weights %x", hash.Sum64())
}
