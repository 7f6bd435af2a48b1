// Command kernelgen writes the assembly of internal/simd/kernel. Each kernel is
// described once, and emitted for AVX2, AVX-512 and NEON in float32 and float64.
// The kernels' contracts are documented on the methods of kernel.Set.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/mmcloughlin/avo/build"
)

func main() {
	isa := flag.String("isa", "", "instruction set: AVX2, AVX512 or NEON")
	bits := flag.Int("bits", 0, "float width: 32 or 64")
	flag.Parse()

	vectorBytes := map[string]int{"NEON": 16, "AVX2": 32, "AVX512": 64}[*isa]
	if vectorBytes == 0 || (*bits != 32 && *bits != 64) {
		fmt.Fprintln(os.Stderr, "kernelgen: give -isa AVX2|AVX512|NEON and -bits 32|64")
		os.Exit(2)
	}
	t := newTarget(*isa, vectorBytes, *bits/8)

	build.ConstraintExpr("!purego")
	t.product()
	t.transpose()
	t.transposeEdge()
	t.copyRows()
	t.addRows()
	t.prefetch()
	t.columns()
	t.sumShifted()
	t.fftPasses()
	t.twist()
	t.fold()
	t.unfold()
	t.arithmetic()
	t.reductions()
	t.peak()
	t.mulPairs()
	t.expSum()
	t.gelu()
	t.unaryFunctions()
	t.binaryFunctions()
	t.addCompensated()
	if t.double() {
		t.sumDegrees()
		t.sumShiftedDegrees()
		t.sumShiftedRings()
	}
	if t.double() && !t.narrow() {
		t.widen()
	}
	if t.hasBFloat16() {
		t.bfloat16()
	}
	t.writeConstants()
	build.Generate()

	err := t.writeBinding(flag.Lookup("stubs").Value.String())
	if err == nil && t.narrow() {
		err = t.lowerToNEON(flag.Lookup("out").Value.String())
	}
	if err == nil && t.hasBFloat16() {
		err = encodeBFloat16(flag.Lookup("out").Value.String())
	}
	if err != nil {
		log.Fatal(err)
	}
}
