//go:build !purego

package kernel

// Every arm64 processor that Go runs on has NEON.
func vectorLevels() []*Level { return []*Level{{"neon", newNEONFloat32(), newNEONFloat64()}} }
