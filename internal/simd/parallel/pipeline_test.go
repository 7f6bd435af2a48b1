package parallel

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPipelineUsesAllBeforeTheFirstFailure(t *testing.T) {
	for _, width := range []int{0, 1, 3, 20} {
		for count := range 12 {
			slots, used := make([]int, Pipeline{width}.Slots()), 0
			err := Pipeline{width}.Run(count, func(item, slot int) error {
				if slots[slot] = item; item >= 9 {
					return fmt.Errorf("item %d", item)
				}
				return nil
			}, func(item, slot int) error {
				if used++; slots[slot] != item || used != item+1 {
					return fmt.Errorf("item %d is out of order", item)
				}
				return nil
			})
			require.Equal(t, min(count, 9), used)
			if count > 9 {
				require.EqualError(t, err, "item 9")
			} else {
				require.NoError(t, err)
			}
		}
	}
}
