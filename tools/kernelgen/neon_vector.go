package main

import (
	"fmt"
	"log"
	"strconv"
	"strings"
)

// encodings has the float32 form of the instructions that Go's assembler lacks.
var encodings = map[string]uint32{
	"FADD": 0x4e20d400, "FSUB": 0x4ea0d400, "FMUL": 0x6e20dc00, "FDIV": 0x6e20fc00, "FMAX": 0x4e20f400,
	"FCMEQ": 0x4e20e400, "FCMGT": 0x6ea0e400, "FNEG": 0x6ea0f800, "FMIN": 0x4ea0f400, "FSQRT": 0x6ea1f800,
}

// encoded sets d to the operation's result on n and m. FNEG and FSQRT take 0 for m.
func (l *lowering) encoded(name string, m, n, d neonVector) {
	word := encodings[name] | uint32(l.floatBytes/8)<<22 | uint32(m<<16|n<<5|d)
	l.emit(fmt.Sprintf("WORD $%#08x // %s V%d, V%d, V%d", word, name, m, n, d))
}

// letter is the assembler's name for a lane.
func (l *lowering) letter() string { return map[int]string{4: "S", 8: "D"}[l.floatBytes] }

func (l *lowering) floats(v neonVector) string { return v.as(fmt.Sprint(l.letter(), l.lanes)) }
func (l *lowering) lane(v neonVector, i int) string {
	return v.as(fmt.Sprintf("%s[%d]", l.letter(), i))
}

func (l *lowering) onFloats(opcode string, vectors ...neonVector) {
	var operands []string
	for _, v := range vectors {
		operands = append(operands, l.floats(v))
	}
	l.emit(opcode, operands...)
}

func (l *lowering) move(from, to neonVector) { l.emit("VMOV", from.bytes(), to.bytes()) }

func (l *lowering) lowerVector(opcode string, operands []string) {
	name := opcode[:len(opcode)-1] // without the precision
	if l.lowerTransfer(name, operands) {
		return
	}
	var immediate uint64
	if number, found := strings.CutPrefix(operands[0], "$"); found {
		immediate, _ = strconv.ParseUint(number, 0, 8)
		operands = operands[1:]
	}
	m := l.vectorOf(operands[0])
	n := l.vectorOf(operands[len(operands)-2])
	d := l.vectorOf(operands[len(operands)-1])
	switch name {
	case "VADDP", "VSUBP", "VMULP", "VDIVP", "VMAXP", "VMINP":
		l.encoded("F"+name[1:4], m, n, d)
	case "VSQRTP":
		l.encoded("FSQRT", 0, n, d)
	case "VANDP":
		l.emit("VAND", m.bytes(), n.bytes(), d.bytes())
	case "VXORP":
		l.emit("VEOR", m.bytes(), n.bytes(), d.bytes())
	case "VPSLL":
		l.emit("VSHL", fmt.Sprint("$", immediate), l.floats(n), l.floats(d))
	case "VPSRL":
		l.emit("VUSHR", fmt.Sprint("$", immediate), l.floats(n), l.floats(d))
	case "VCMPP":
		l.comparison(immediate, m, n, d)
	case "VBLENDVP":
		l.move(m, spareResult)
		l.emit("VBSL", n.bytes(), l.vectorOf(operands[1]).bytes(), spareResult.bytes())
		l.move(spareResult, d)
	case "VUNPCKLP", "VUNPCKHP":
		arrangement := map[byte]string{'S': "S4", 'D': "D2"}[opcode[len(name)]]
		l.emit(map[string]string{"VUNPCKLP": "VZIP1", "VUNPCKHP": "VZIP2"}[name], m.as(arrangement), n.as(arrangement),
			d.as(arrangement))
	case "VMOVSHDU":
		l.onFloats("VTRN2", n, n, d)
	case "VPERMILP":
		l.permutation(immediate, n, d)
	default:
		l.multiplyAdd(name, m, n, d)
	}
}

func (l *lowering) multiplyAdd(name string, m, n, d neonVector) {
	switch name {
	case "VFMADD231P":
		l.onFloats("VFMLA", m, n, d)
	case "VFNMADD231P":
		l.onFloats("VFMLS", m, n, d)
	case "VFMSUB231P":
		l.encoded("FNEG", 0, d, d)
		l.onFloats("VFMLA", m, n, d)
	case "VFMADDSUB231P":
		l.encoded("FNEG", 0, d, spareResult)
		for i := 0; i < l.lanes; i += 2 {
			l.emit("VMOV", l.lane(spareResult, i), l.lane(d, i))
		}
		l.onFloats("VFMLA", m, n, d)
	case "VFMADD213P":
		l.move(m, spareResult)
		l.onFloats("VFMLA", n, d, spareResult)
		l.move(spareResult, d)
	default:
		log.Fatalf("kernelgen: %s has no NEON form yet", name)
	}
}

func (l *lowering) comparison(predicate uint64, m, n, d neonVector) {
	if predicate == lessThan {
		l.encoded("FCMGT", n, m, d)
		return
	}
	l.encoded("FCMEQ", m, n, d)
	l.emit("VMOVI", "$255", spareResult.bytes())
	l.emit("VEOR", spareResult.bytes(), d.bytes(), d.bytes())
}

func (l *lowering) permutation(order uint64, n, d neonVector) {
	switch reals, imaginaries, _ := l.pairOrders(); {
	case int(order) == reals:
		l.onFloats("VTRN1", n, n, d)
	case int(order) == imaginaries:
		l.onFloats("VTRN2", n, n, d)
	case l.double():
		l.emit("VEXT", "$8", n.bytes(), n.bytes(), d.bytes())
	default:
		l.onFloats("VREV64", n, d)
	}
}

// lowerTransfer reports whether the instruction moves data to or from memory.
func (l *lowering) lowerTransfer(name string, operands []string) bool {
	from, to := operands[0], operands[len(operands)-1]
	loads := strings.HasSuffix(from, ")")
	broadcasts := name == "VBROADCASTS" || name == "VMOVDDU"
	switch {
	case name == "VMOVUP" && loads:
		l.emit("FMOVQ", l.memory(from), l.vectorOf(to).scalar())
	case name == "VMOVUP":
		l.emit("FMOVQ", l.vectorOf(from).scalar(), l.memory(to))
	case name == "VMOVS":
		l.emit("FMOV"+l.letter(), l.vectorOf(from).scalar(), to)
	case broadcasts && strings.HasSuffix(from, "(FP)"):
		l.emit("FMOV"+l.letter(), from, spareResult.scalar())
		l.emit("VDUP", l.lane(spareResult, 0), l.floats(l.vectorOf(to)))
	case broadcasts:
		l.emit("VLD1R", "("+l.pointer(from)+")", "["+l.floats(l.vectorOf(to))+"]")
	case name == "VMASKMOVP" && loads:
		l.emit("VMOVI", "$0", spareResult.bytes())
		l.eachSelected(from, operands[1], func(at string, i int) { l.emit("VLD1.P", at, l.lane(spareResult, i)) })
		l.move(spareResult, l.vectorOf(to))
	case name == "VMASKMOVP":
		l.eachSelected(to, operands[1], func(at string, i int) { l.emit("VST1.P", l.lane(l.vectorOf(from), i), at) })
	default:
		return false
	}
	return true
}

// eachSelected moves lanes one by one, since NEON has no masks. The selected lanes are always the first ones.
func (l *lowering) eachSelected(operand, selected string, move func(at string, lane int)) {
	done := l.label("lanesDone")
	l.emit("MOVD", l.pointer(operand), spareAddress)
	for i := range l.lanes {
		l.emit("VMOV", l.lane(l.vectorOf(selected), i), spareInteger)
		l.emit("CBZ", spareInteger, done)
		move(fmt.Sprintf("%d(%s)", l.floatBytes, spareAddress), i)
	}
	l.lines = append(l.lines, done+":")
}
