package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// avo knows only x86. So the NEON kernels are first emitted as AVX on 128-bit
// vectors with 32 registers, and this file rewrites each instruction for arm64.
// Go writes both with the destination last, and passes arguments alike.

// The registers that a rewritten instruction may use for itself.
const (
	spareAddress, spareInteger = "R19", "R20"
	spareOperand, spareResult  = neonVector(30), neonVector(31)
)

type lowering struct {
	*target
	lines []string
}

func (t *target) lowerToNEON(path string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	l := &lowering{target: t}
	for line := range strings.Lines(string(source)) {
		line = strings.TrimRight(line, "\n")
		switch {
		case strings.HasPrefix(line, "// Requires:"):
		case strings.HasPrefix(line, "\t"):
			opcode, operands, _ := strings.Cut(line[1:], " ")
			l.lower(opcode, strings.Split(strings.TrimSpace(operands), ", "))
		default:
			l.lines = append(l.lines, line)
		}
	}
	return os.WriteFile(path, []byte(strings.Join(l.lines, "\n")+"\n"), 0o644)
}

func (l *lowering) emit(opcode string, operands ...string) {
	l.lines = append(l.lines, strings.TrimRight("\t"+opcode+" "+strings.Join(operands, ", "), " "))
}

var branches = map[string]string{
	"JMP": "B", "JG": "BGT", "JGE": "BGE", "JL": "BLT", "JNE": "BNE", "JNZ": "BNE", "JZ": "BEQ",
}

func (l *lowering) lower(opcode string, operands []string) {
	first, last := integer(operands[0]), integer(operands[len(operands)-1])
	switch opcode {
	case "VZEROUPPER":
	case "RET":
		l.emit(opcode)
	case "MOVQ":
		if memoryOperand.MatchString(first) {
			first = l.memory(first)
		}
		l.emit("MOVD", first, last)
	case "ADDQ":
		l.emit("ADD", first, last)
	case "SUBQ":
		l.emit("SUBS", first, last)
	case "DECQ":
		l.emit("SUBS", "$1", last)
	case "XORQ":
		l.emit("EOR", first, last)
	case "TESTQ":
		l.emit("TST", first, last)
	case "CMPQ":
		l.emit("CMP", last, first)
	case "IMULQ":
		l.emit("MUL", first, last)
	case "IMUL3Q":
		l.emit("MOVD", first, spareInteger)
		l.emit("MUL", spareInteger, integer(operands[1]), last)
	case "LEAQ":
		l.emit("MOVD", l.pointer(first), last)
	default:
		if branch, ok := branches[opcode]; ok {
			l.emit(branch, first)
		} else {
			l.lowerVector(opcode, operands)
		}
	}
}

// integer renames an integer register, and leaves any other operand as it is.
func integer(operand string) string {
	if i := slices.Index(strings.Fields("AX CX DX BX SI DI BP R8 R9 R10 R11 R12 R13 R14 R15"), operand); i >= 0 {
		return fmt.Sprint("R", i)
	}
	return operand
}

var memoryOperand = regexp.MustCompile(`^(-?\d*)\((\w+)\)(?:\((\w+)\*(\d)\))?$`)

// address returns a register and an offset that reach a memory operand.
func (l *lowering) address(operand string) (base, offset string) {
	parts := memoryOperand.FindStringSubmatch(operand)
	switch {
	case parts == nil: // a symbol
		l.emit("MOVD", "$"+operand, spareAddress)
		return spareAddress, ""
	case parts[3] == "":
		return integer(parts[2]), parts[1]
	}
	l.emit("ADD", fmt.Sprint(integer(parts[3]), "<<", slices.Index([]string{"1", "2", "4", "8"}, parts[4])),
		integer(parts[2]), spareAddress)
	return spareAddress, parts[1]
}

// pointer is address for the instructions that take no offset.
func (l *lowering) pointer(operand string) string {
	base, offset := l.address(operand)
	if offset == "" {
		return base
	}
	l.emit("ADD", "$"+offset, base, spareAddress)
	return spareAddress
}

func (l *lowering) memory(operand string) string {
	base, offset := l.address(operand)
	return offset + "(" + base + ")"
}

// A neonVector is a register's number. Its methods name it for different instructions.
type neonVector uint32

func (v neonVector) as(arrangement string) string { return fmt.Sprintf("V%d.%s", v, arrangement) }
func (v neonVector) bytes() string                { return v.as("B16") }
func (v neonVector) scalar() string               { return fmt.Sprint("F", uint32(v)) }

// vectorOf returns an operand's register, after loading it if it is in memory.
func (l *lowering) vectorOf(operand string) neonVector {
	if strings.HasSuffix(operand, ")") {
		l.emit("FMOVQ", l.memory(operand), spareOperand.scalar())
		return spareOperand
	}
	number, err := strconv.Atoi(strings.TrimPrefix(operand, "X"))
	if err != nil || neonVector(number) >= spareOperand {
		log.Fatalf("kernelgen: NEON has no register for %s", operand)
	}
	return neonVector(number)
}
