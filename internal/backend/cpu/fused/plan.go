package fused

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/parallel"
	"github.com/sphaera/sphaera/internal/simd/scratch"
)

// A strip is long enough to hide the cost of calling a kernel, and short enough that the few in
// use fit the first cache.
const stripBytes, leastBlockStrips = 8192, 2

// A Plan is a program that is ready to run. It serves one call at a time.
type Plan[T kernel.Float] struct {
	kernels *kernel.Set[T]
	domain  []int
	values  []value
	layouts []*layout
	stages  []stage

	block  cut
	blocks int
	// strip is the most values in one, and room the working memory of a worker.
	strip, room int
	// shared lists the reductions that several blocks add to, and sharedRoom is their memory for one worker.
	shared     []int
	sharedRoom int
	workers    []worker[T]
}

// A home is where a value is kept.
type home int

const (
	inInput  home = iota // at is the number of the input
	inOutput             // at is the number of the output
	inStrip              // at is an offset in the worker's room, which holds the present strip
	inBlock              // likewise, for the present block
	inShare              // at is an offset in the worker's partial results
)

type value struct {
	Instruction
	layout int
	home   home
	at     int
	// A reduction that several strips add to gathers, and keeps what a sum rounds away at lostAt.
	gathers bool
	lostAt  int
	// output is the destination of a shared reduction.
	output int
}

// A stage is instructions that run on the strips of one shape.
type stage struct {
	layout int
	strip  cut
	values []int
}

// NewPlan prepares a program for the kernels in use.
func NewPlan[T kernel.Float](program Program) *Plan[T] {
	p := &Plan[T]{kernels: kernel.Active[T](), strip: stripBytes / int(unsafe.Sizeof(T(0)))}
	p.findLayouts(program)
	p.cutBlocks()
	p.findStages(len(program.Inputs))
	p.findHomes(program)
	p.hireWorkers(len(program.Instructions))
	return p
}

func (p *Plan[T]) findLayouts(program Program) {
	shapes := slices.Clone(program.Inputs)
	for i := range program.Inputs {
		p.values = append(p.values, value{home: inInput, at: i})
	}
	for _, instruction := range program.Instructions {
		shapes = append(shapes, instruction.Shape)
		p.values = append(p.values, value{Instruction: instruction, home: inStrip})
	}
	p.domain, shapes = simplified(shapes)
	known := map[string]int{}
	for i, shape := range shapes {
		key := fmt.Sprint(shape)
		if _, ok := known[key]; !ok {
			known[key] = len(p.layouts)
			p.layouts = append(p.layouts, layoutOf(shape))
		}
		p.values[i].layout = known[key]
	}
}

func (p *Plan[T]) layoutOf(value int) *layout { return p.layouts[p.values[value].layout] }

// cutBlocks leaves whole the axes of every reduction that is read again.
func (p *Plan[T]) cutBlocks() {
	firstWhole := len(p.domain)
	for _, v := range p.values {
		for _, operand := range v.Operands {
			if p.values[operand].home != inInput {
				firstWhole = min(firstWhole, firstDifference(p.domain, p.layoutOf(operand).shape))
			}
		}
	}
	p.block = cutOf(p.domain, leastBlockStrips*p.strip, 0, firstWhole-1)
	p.blocks = size(p.domain[:p.block.axis]) * ceilDiv(p.domain[p.block.axis], p.block.length)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// loopLayout is the shape that an instruction runs over: a reduction's is that of its operand.
func (p *Plan[T]) loopLayout(value int) int {
	if v := p.values[value]; v.Kind != Map {
		return p.values[v.Operands[0]].layout
	}
	return p.values[value].layout
}

// wait is 1 if a reader needs all of a block of its operand first, and 0 if it can take it strip by strip.
func (p *Plan[T]) wait(operand, reader int) int {
	if p.values[operand].Kind != Map || p.loopLayout(operand) != p.loopLayout(reader) {
		return 1
	}
	return 0
}

// findStages runs each instruction as early as it can, and then moves each Map
// up to its first reader, so that fewer values have to be kept for a whole block.
func (p *Plan[T]) findStages(inputs int) {
	round := make([]int, len(p.values))
	var order []int
	for i := inputs; i < len(p.values); i++ {
		order = append(order, i)
		for _, operand := range p.values[i].Operands {
			if operand >= inputs {
				round[i] = max(round[i], round[operand]+p.wait(operand, i))
			}
		}
	}
	latest := map[int]int{}
	for _, i := range slices.Backward(order) {
		if last, isRead := latest[i]; isRead && p.values[i].Kind == Map {
			round[i] = last
		}
		for _, operand := range p.values[i].Operands {
			needed := round[i] - p.wait(operand, i)
			if last, isRead := latest[operand]; !isRead || needed < last {
				latest[operand] = needed
			}
		}
	}

	compare := func(a, b int) int { return cmp.Or(round[a]-round[b], p.loopLayout(a)-p.loopLayout(b)) }
	slices.SortStableFunc(order, compare)
	for at, i := range order {
		if at == 0 || compare(order[at-1], i) != 0 {
			shape := p.layouts[p.loopLayout(i)].shape
			strip := cutOf(shape, p.strip, p.block.axis, len(shape)-1)
			p.stages = append(p.stages, stage{layout: p.loopLayout(i), strip: strip})
		}
		last := &p.stages[len(p.stages)-1]
		last.values = append(last.values, i)
	}
}

// spareStrips come first in a worker's room. They take broadcast operands, and a strip's part of a reduction.
const spareStrips = 2

// findHomes gives each value the smallest home that serves its readers, and uses memory again after the last of them.
func (p *Plan[T]) findHomes(program Program) {
	stageOf, lastReader := make([]int, len(p.values)), map[int]int{}
	for s, stage := range p.stages {
		for _, i := range stage.values {
			stageOf[i] = s
			for _, operand := range p.values[i].Operands {
				lastReader[operand] = i
			}
		}
	}
	for output, i := range program.Outputs {
		p.values[i].home, p.values[i].at = inOutput, output
	}

	room := pool[T]{end: spareStrips * p.strip}
	for s, stage := range p.stages {
		// The stage's later strips still need a block that its first is done with.
		var freeAfterStage []int
		for _, i := range stage.values {
			v := &p.values[i]
			switch reader, isRead := lastReader[i]; {
			case v.Kind != Map:
				freeAfterStage = append(freeAfterStage, p.houseReduction(v, stage, &room)...)
			case v.home == inStrip && isRead && stageOf[reader] != s:
				v.home, v.at = inBlock, room.take(p.layoutOf(i).count(p.block), inBlock)
			case v.home == inStrip:
				v.at = room.take(p.strip, inStrip)
			}
			if v.home == inShare {
				p.shared = append(p.shared, i)
			}
			for _, operand := range slices.Compact(slices.Clone(v.Operands)) {
				switch done := p.values[operand]; {
				case lastReader[operand] != i:
				case done.home == inStrip:
					room.free(done.at)
				case done.home == inBlock:
					freeAfterStage = append(freeAfterStage, done.at)
				}
			}
		}
		for _, at := range freeAfterStage {
			room.free(at)
		}
	}
	p.room = room.end
}

// houseReduction returns the memory that the reduction needs during its own stage alone.
func (p *Plan[T]) houseReduction(v *value, s stage, room *pool[T]) (borrowed []int) {
	own, loop := p.layouts[v.layout], p.layouts[s.layout].shape
	if !own.splitBy(p.domain, p.block) {
		stride := scratch.Stride[T](size(own.shape))
		v.output, v.home, v.gathers = v.at, inShare, true
		v.at, v.lostAt = p.sharedRoom, p.sharedRoom+stride
		p.sharedRoom += 2 * stride
		return nil
	}
	if v.home == inStrip {
		v.home, v.at = inBlock, room.take(own.count(p.block), inBlock)
	}
	v.gathers = !own.splitBy(loop, s.strip)
	if !v.gathers {
		return nil
	}
	v.lostAt = room.take(own.count(p.block), inBlock)
	return []int{v.lostAt}
}

// hireWorkers gives each worker a run of blocks.
// Each has partial results of its own, so large ones make for few workers.
func (p *Plan[T]) hireWorkers(instructions int) {
	const leastWork, mostSharing = 1 << 14, 16
	most := max(mostSharing, 4*parallel.Workers())
	if p.sharedRoom > 0 {
		most = min(mostSharing, max(2, size(p.domain)/(2*p.sharedRoom)))
	}
	p.workers = make([]worker[T], max(1, min(most, p.blocks, size(p.domain)*instructions/leastWork)))
	for i := range p.workers {
		p.workers[i] = worker[T]{
			Plan:         p,
			corner:       apart[int](len(p.domain)),
			blockOffsets: apart[int](len(p.layouts)),
			pieces:       apart[piece](len(p.layouts)),
		}
	}
}

// apart leaves room after a slice that a worker writes for each strip, so that no other worker's
// shares its cache lines.
func apart[E int | piece](n int) []E {
	const room = 16
	return make([]E, n, n+room)
}

// A pool hands out parts of a worker's room. Strips and blocks never swap theirs, since they live at different paces.
type pool[T kernel.Float] struct {
	end   int
	kinds map[int]partKind
	idle  map[partKind][]int
}

type partKind struct {
	size int
	home home
}

func (p *pool[T]) take(size int, h home) (at int) {
	kind := partKind{size, h}
	if idle := p.idle[kind]; len(idle) > 0 {
		p.idle[kind] = idle[:len(idle)-1]
		return idle[len(idle)-1]
	}
	if p.kinds == nil {
		p.kinds, p.idle = map[int]partKind{}, map[partKind][]int{}
	}
	at = p.end
	p.kinds[at] = kind
	p.end += ceilDiv(size, scratch.Line[T]()) * scratch.Line[T]()
	return at
}

func (p *pool[T]) free(at int) { p.idle[p.kinds[at]] = append(p.idle[p.kinds[at]], at) }
