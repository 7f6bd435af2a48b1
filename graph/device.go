package graph

import (
	"fmt"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/xla"
)

// UseDevice makes all the models that are made from now on train and predict on a device, through XLA. The name is
// "cuda", "rocm", "tpu" or the path of a PJRT plugin, and "cpu" is this library's own kernels again. A count above 1
// shares each batch among so many devices.
//
// It needs the build tag xla. It is an error, and changes nothing, if that, the plugin or the devices are missing.
//
// On a device the weights stay there between runs. So get a parameter again, by [Parameters.Get] or
// [Parameters.All], each time before you read or change its Data.
func UseDevice(name string, count int) error {
	if count < 1 || name == "cpu" && count > 1 {
		return fmt.Errorf("graph: cannot use %d devices of %q: the count starts at 1, "+
			"and cpu is one device that has all the cores", count, name)
	}
	if name == "cpu" {
		backend.Choose(nil)
		return nil
	}
	b, err := xla.Open(name, count)
	if err != nil {
		return fmt.Errorf("graph: %w", err)
	}
	backend.Choose(b)
	return nil
}
