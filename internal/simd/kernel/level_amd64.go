//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

//go:generate make -C ../.. generate

func vectorLevels() []*Level {
	var supported []*Level
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		single := newAVX512Float32()
		if !cpu.X86.HasAVX512BF16 || !cpu.X86.HasAVX512BW {
			single.productOfPairs, single.pairColumns, single.pairRows = nil, nil, nil
		}
		supported = append(supported, &Level{"avx512", single, newAVX512Float64()})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		supported = append(supported, &Level{"avx2", newAVX2Float32(), newAVX2Float64()})
	}
	return supported
}
