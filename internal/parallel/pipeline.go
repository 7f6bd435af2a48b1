package parallel

import "cmp"

// InOrder makes count items, up to width at a time, and uses them in order while the next ones are being made. Each item
// has a slot below 2·width from when it is made until it has been used. It ends at the first error in that order.
func InOrder(count, width int, produce, use func(item, slot int) error) error {
	failures := make([]error, 2*width)
	for first := 0; first < count+width; first += width {
		var err error
		For(1+min(width, max(count-first, 0)), func(task int) {
			if task > 0 {
				item := first + task - 1
				failures[item%len(failures)] = produce(item, item%len(failures))
				return
			}
			for item := max(first-width, 0); item < min(first, count) && err == nil; item++ {
				if err = failures[item%len(failures)]; err == nil {
					err = use(item, item%len(failures))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Width returns one for InOrder that keeps all cores busy, unless items of so many values would then take much memory.
func Width(values int) int {
	const mostValues, forEachWorker = 1 << 22, 2
	return max(1, min(forEachWorker*Workers(), mostValues/cmp.Or(values, 1)))
}
