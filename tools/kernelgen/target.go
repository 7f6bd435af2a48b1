package main

import (
	"fmt"
	"go/format"
	"os"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A target is one instruction set at one precision.
type target struct {
	isa         string
	vectorBytes int
	floatBytes  int
	lanes       int

	kernels   []string
	functions []string // the kernels of kernel.Function, by the names of its constants
	constants []float64
	labels    int
}

func newTarget(isa string, vectorBytes, floatBytes int) *target {
	return &target{isa: isa, vectorBytes: vectorBytes, floatBytes: floatBytes, lanes: vectorBytes / floatBytes}
}

func (t *target) wide() bool   { return t.vectorBytes == 64 }
func (t *target) narrow() bool { return t.vectorBytes == 16 }
func (t *target) double() bool { return t.floatBytes == 8 }

func (t *target) manyRegisters() bool { return t.wide() || t.narrow() }

func (t *target) floatType() string { return fmt.Sprintf("float%d", 8*t.floatBytes) }
func (t *target) suffix() string    { return fmt.Sprintf("%sFloat%d", t.isa, 8*t.floatBytes) }

// kernel emits one function. T in the signature stands for the float type.
func (t *target) kernel(name, signature string, body func()) {
	t.kernels = append(t.kernels, name)
	t.emit(name, signature, body)
}

func (t *target) emit(name, signature string, body func()) {
	t.labels = 0
	TEXT(name+t.suffix(), NOSPLIT, strings.ReplaceAll(signature, "T", t.floatType()))
	Pragma("noescape")
	body()
	VZEROUPPER()
	RET()
}

// writeBinding appends to the stub file the function that gathers the kernels in a Set.
func (t *target) writeBinding(stubs string) error {
	source, err := os.ReadFile(stubs)
	if err != nil {
		return err
	}
	source = fmt.Appendf(source, "\nfunc new%s() *Set[%s] {\nreturn &Set[%[2]s]{\n", t.suffix(), t.floatType())
	source = fmt.Appendf(source, "Lanes: %d,\nPanelWidth: %d,\nChunkVectors: %d,\n",
		t.lanes, t.lanes*t.panelVectors(), t.chunkVectors())
	for _, name := range t.kernels {
		source = fmt.Appendf(source, "%s: %[1]s%s,\n", name, t.suffix())
	}
	source = fmt.Appendf(source, "functions: [functionCount]func(dst, x, y []%s){\n", t.floatType())
	for _, name := range t.functions {
		source = fmt.Appendf(source, "%s: apply%[1]s%s,\n", name, t.suffix())
	}
	source, err = format.Source(append(source, "},\n}\n}\n"...))
	if err != nil {
		return err
	}
	return os.WriteFile(stubs, source, 0o644)
}

func (t *target) label(name string) string {
	t.labels++
	return fmt.Sprintf("%s%d", name, t.labels)
}

func intParam(name string) reg.Register   { return Load(Param(name), GP64()) }
func sliceParam(name string) reg.Register { return Load(Param(name).Base(), GP64()) }
func lenParam(name string) reg.Register   { return Load(Param(name).Len(), GP64()) }

// strideParam loads a count of floats as a count of bytes.
func (t *target) strideParam(name string) reg.Register {
	return scaled(intParam(name), t.floatBytes)
}

// scalarParam loads a float argument into every lane.
func (t *target) scalarParam(name string) reg.VecVirtual {
	argument, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return t.broadcast(argument.Addr)
}

func scaled(r reg.Register, factor int) reg.Register {
	IMUL3Q(U32(factor), r, r)
	return r
}

func copyOf(r reg.Register) reg.Register {
	duplicate := GP64()
	MOVQ(r, duplicate)
	return duplicate
}

func zeroed() reg.Register {
	r := GP64()
	XORQ(r, r)
	return r
}

func advance(pointer reg.Register, bytes int) { ADDQ(U32(bytes), pointer) }

// at addresses the given vector of an array of vectors.
func (t *target) at(pointer reg.Register, vector int) Mem {
	return Mem{Base: pointer, Disp: vector * t.vectorBytes}
}

// whileAtLeast runs body and takes step from left, as long as left holds that much.
func (t *target) whileAtLeast(left reg.Register, step int, body func()) {
	loop, done := t.label("loop"), t.label("done")
	CMPQ(left, U32(step))
	JL(LabelRef(done))
	Label(loop)
	body()
	SUBQ(U32(step), left)
	CMPQ(left, U32(step))
	JGE(LabelRef(loop))
	Label(done)
}

// repeat runs body count times, and uses count up. It must be positive.
func (t *target) repeat(count reg.Register, body func()) {
	loop := t.label("repeat")
	t.alignLoop()
	Label(loop)
	body()
	DECQ(count)
	JNZ(LabelRef(loop))
}

// alignLoop starts what follows on a cache line. AVX2's loops do the least work for their length, and
// on a core that another thread shares, one that straddles a line too many runs an eighth slower.
func (t *target) alignLoop() {
	if !t.wide() && !t.narrow() {
		Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []Op{U8(64)}})
	}
}

func (t *target) ifNonzero(r reg.Register, body func()) {
	skip := t.label("skip")
	TESTQ(r, r)
	JZ(LabelRef(skip))
	body()
	Label(skip)
}
