package kernel

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
)

// A Level is the kernels for one instruction set, in both precisions.
type Level struct {
	Name   string
	single *Set[float32]
	double *Set[float64]
}

// levelVariable names the environment variable that picks a level other than the best.
const levelVariable = "SPHAERA_KERNELS"

var (
	levels = append(vectorLevels(), &Level{"plain", newPlain[float32](8, 1), newPlain[float64](8, 1)})
	active atomic.Pointer[Level]
)

func init() { active.Store(levels[max(wantedLevel(), 0)]) }

func wantedLevel() int {
	return slices.IndexFunc(levels, func(l *Level) bool { return l.Name == os.Getenv(levelVariable) })
}

// CheckEnvironment returns an error if the environment asks for a level that is not here, and so got the best one.
func CheckEnvironment() error {
	if name := os.Getenv(levelVariable); name != "" && wantedLevel() < 0 {
		return fmt.Errorf("%s is %q, but this processor has %v", levelVariable, name, levels)
	}
	return nil
}

func (l *Level) String() string { return l.Name }

// Levels lists the levels that this processor can run, best first.
func Levels() []*Level { return levels }

// ActiveLevel returns the level in use.
func ActiveLevel() *Level { return active.Load() }

// Use makes l the active level until restore is called. Plans and ops keep the level that they were built with.
func (l *Level) Use() (restore func()) {
	before := active.Swap(l)
	return func() { active.Store(before) }
}

// Active returns the kernels in use.
func Active[T Float]() *Set[T] {
	level := active.Load()
	if set, ok := any(level.single).(*Set[T]); ok {
		return set
	}
	return any(level.double).(*Set[T])
}
