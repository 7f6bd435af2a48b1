package parallel

// A Pipeline makes items on all cores, and uses them in order while the next ones are being made.
type Pipeline struct {
	// width is how many are made at a time. With 0, each is used before the next is made.
	width int
}

// NewPipeline takes the number of values in an item.
// Large ones go one at a time, so that memory stays flat, and have loops of their own to share.
func NewPipeline(values int) Pipeline {
	// A second item for each worker evens out their work, but is not worth pushing the first out of the cache.
	const mostValues, mostInCache = 1 << 22, 1 << 21
	values = max(values, 1)
	one := min(Workers(), mostValues/values)
	two := min(2*Workers(), mostInCache/values)
	return Pipeline{max(one, two)}
}

// Slots returns how many items are alive at once.
func (p Pipeline) Slots() int { return max(2*p.width, 1) }

// Run gives each item a slot of its own, from when it is made until it has been used.
// It ends at the first error in their order.
func (p Pipeline) Run(count int, produce, use func(item, slot int) error) (err error) {
	if p.width == 0 {
		for item := 0; item < count && err == nil; item++ {
			err = produce(item, 0)
			if err == nil {
				err = use(item, 0)
			}
		}
		return err
	}
	failures := make([]error, p.Slots())
	for first := 0; first < count+p.width && err == nil; first += p.width {
		For(1+min(p.width, max(count-first, 0)), func(task int) {
			if task > 0 {
				item := first + task - 1
				failures[item%p.Slots()] = produce(item, item%p.Slots())
				return
			}
			for item := max(first-p.width, 0); item < min(first, count) && err == nil; item++ {
				err = failures[item%p.Slots()]
				if err == nil {
					err = use(item, item%p.Slots())
				}
			}
		})
	}
	return err
}
