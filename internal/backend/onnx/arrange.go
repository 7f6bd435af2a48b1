package onnx

// These methods make a graph a [backend.Mover].

func (g *graph) Zeros(shape []int) string { return g.node("Expand", g.number(0), g.ints(shape...)) }

func (g *graph) Slice(x string, axis, from, to int) string {
	return g.node("Slice", x, g.ints(from), g.ints(to), g.ints(axis))
}

func (g *graph) Concat(axis int, parts []string) string {
	return g.nodeWith("Concat", parts, intAttribute("axis", axis))
}

func (g *graph) Pick(x string, axis int, places []int32) string {
	return g.nodeWith("Gather", []string{x, store(g, int32Type, places, len(places))}, intAttribute("axis", axis))
}

func (g *graph) Add(x, y string) string { return g.node("Add", x, y) }
