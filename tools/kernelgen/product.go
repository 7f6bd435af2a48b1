package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile of the product stays in registers: tileRows rows of panelVectors vectors.
const tileRows = 6

func (t *target) panelVectors() int {
	if t.manyRegisters() {
		return 4
	}
	return 2
}

// productState holds the registers that outlive a tile.
type productState struct {
	*target
	multiplyAdd      func(sum vector, a, b Op)
	aRow, aCol, bRow reg.Register
	column           reg.Register // byte offset of the current panel
	a, c, start      reg.Register // first row of the current tile
}

func (t *target) product() { t.productBy("product", t.addProduct) }

func (t *target) productBy(name string, multiplyAdd func(sum vector, a, b Op)) {
	const signature = "func(m, n, k int, a []T, aRow, aCol int, b []T, bRow int, c []T, cRow int, start []T, " +
		"startRow int)"
	t.kernel(name, signature, func() {
		p := productState{
			target:      t,
			aRow:        t.strideParam("aRow"),
			aCol:        t.strideParam("aCol"),
			bRow:        t.strideParam("bRow"),
			column:      zeroed(),
			multiplyAdd: multiplyAdd,
		}
		columnsLeft := intParam("n")
		for vectors := t.panelVectors(); vectors > 0; vectors /= 2 {
			t.whileAtLeast(columnsLeft, vectors*t.lanes, func() {
				p.panel(vectors, nil)
				advance(p.column, vectors*t.vectorBytes)
			})
		}
		t.ifNonzero(columnsLeft, func() { p.panel(1, t.firstLanes(columnsLeft)) })
	})
}

func (p productState) panel(vectors int, selected mask) {
	p.a, p.c, p.start = sliceParam("a"), sliceParam("c"), sliceParam("start")
	ADDQ(p.column, p.c)
	ADDQ(p.column, p.start)
	rowsLeft := intParam("m")
	// Tiles of one or two rows wait on the multiplier, so 7 and 8 rows go as 4+3 and 4+4.
	const reserve = 3
	SUBQ(U32(reserve), rowsLeft)
	p.whileAtLeast(rowsLeft, tileRows, func() { p.tile(tileRows, vectors, selected) })
	ADDQ(U32(reserve), rowsLeft)
	p.lastTiles(rowsLeft, vectors, selected)
}

// lastTiles finishes a panel that has at most eight rows left.
func (p productState) lastTiles(rowsLeft reg.Register, vectors int, selected mask) {
	dispatch, four, done := p.label("rest"), p.label("four"), p.label("done")
	Label(dispatch)
	CMPQ(rowsLeft, U32(tileRows))
	JG(LabelRef(four))
	for rows := tileRows; rows > 0; rows-- {
		next := p.label("fewer")
		CMPQ(rowsLeft, U32(rows))
		JNE(LabelRef(next))
		if rows == 4 {
			Label(four)
		}
		p.tile(rows, vectors, selected)
		SUBQ(U32(rows), rowsLeft)
		JNZ(LabelRef(dispatch))
		JMP(LabelRef(done))
		Label(next)
	}
	Label(done)
}

func (p productState) tile(rows, vectors int, selected mask) {
	sums := make([][]vector, rows)
	for i := range sums {
		for range vectors {
			sums[i] = append(sums[i], p.zero())
		}
	}
	eachSum := func(pointer reg.Register, stride string, do func(sum vector, at Mem)) {
		rowBytes := p.strideParam(stride)
		for _, row := range sums {
			for j, sum := range row {
				do(sum, p.at(pointer, j))
			}
			ADDQ(rowBytes, pointer)
		}
	}
	p.ifNonzero(lenParam("start"), func() {
		eachSum(p.start, "startRow", func(sum vector, at Mem) { p.loadInto(sum, selected, at) })
	})
	p.prefetchNextTile(rows, vectors)
	p.accumulate(sums, selected)
	eachSum(p.c, "cRow", func(sum vector, at Mem) { p.storeLanes(selected, at, sum) })
}

// prefetchNextTile asks for the rows of c that follow, if the inner dimension is long enough to hide that.
func (p productState) prefetchNextTile(rows, vectors int) {
	const long, lineBytes = 32, 64
	if rows < tileRows || p.narrow() {
		return
	}
	skip := p.label("short")
	CMPQ(intParam("k"), U32(long))
	JL(LabelRef(skip))
	rowBytes := p.strideParam("cRow")
	next := scaled(copyOf(rowBytes), rows)
	ADDQ(p.c, next)
	for range rows {
		for offset := 0; offset < vectors*p.vectorBytes; offset += lineBytes {
			PREFETCHT0(Mem{Base: next, Disp: offset})
		}
		ADDQ(rowBytes, next)
	}
	Label(skip)
}

// accumulate runs the tile over the inner dimension, and moves a on to the next tile.
func (p productState) accumulate(sums [][]vector, selected mask) {
	// One pointer reaches three rows of a.
	var triples []reg.Register
	for i := range sums {
		if i%3 == 0 {
			triples = append(triples, copyOf(p.a))
		}
		ADDQ(p.aRow, p.a)
	}
	b := sliceParam("b")
	ADDQ(p.column, b)
	step := func() {
		right := make([]vector, len(sums[0]))
		for j := range right {
			right[j] = p.loadInto(p.newVector(), selected, p.at(b, j))
		}
		for i, row := range sums {
			from := Mem{Base: triples[i/3]}
			if i%3 > 0 {
				from = from.Idx(p.aRow, uint8(i%3))
			}
			left := p.broadcast(from)
			for j, sum := range row {
				p.multiplyAdd(sum, left, right[j])
			}
		}
		for _, triple := range triples {
			ADDQ(p.aCol, triple)
		}
		ADDQ(p.bRow, b)
	}
	// Other tiles have no load to spare for a prefetch.
	if p.wide() && len(sums) == tileRows && len(sums[0]) > 1 {
		p.repeatWithPrefetch(step)
	} else {
		p.repeat(intParam("k"), step)
	}
}

// repeatWithPrefetch fetches the tile of a after the next one meanwhile, if a lies row after row without gaps. Then
// it may come straight from memory, and a tile reads its rows a value at a time, which is too slow for the processor
// to take them for a stream.
func (p productState) repeatWithPrefetch(step func()) {
	gaps, done := p.label("gaps"), p.label("done")
	CMPQ(scaled(intParam("k"), p.floatBytes), p.aRow)
	JNE(LabelRef(gaps))
	ahead := scaled(copyOf(p.aRow), tileRows)
	ADDQ(p.a, ahead)
	p.repeat(intParam("k"), func() {
		PREFETCHT0(Mem{Base: ahead})
		advance(ahead, tileRows*p.floatBytes)
		step()
	})
	JMP(LabelRef(done))
	Label(gaps)
	p.repeat(intParam("k"), step)
	Label(done)
}
