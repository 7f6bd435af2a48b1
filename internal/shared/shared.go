// Package shared lets the ops of a model share their plans and tables, for as long as one of them lives.
package shared

import (
	"runtime"
	"sync"
	"weak"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// An entryKey's type tells the kind of plan and its precision.
type entryKey[Key comparable, Plan any] struct {
	key   Key
	level *kernel.Level
}

var plans sync.Map // entryKey[Key, Plan] to weak.Pointer[Plan]

// Get returns the plan for a key. It calls newPlan unless someone still holds the one that it returned before.
func Get[Key comparable, Plan any](of Key, newPlan func(Key) (*Plan, error)) (*Plan, error) {
	key := entryKey[Key, Plan]{of, kernel.ActiveLevel()}
	if entry, ok := plans.Load(key); ok {
		if plan := entry.(weak.Pointer[Plan]).Value(); plan != nil {
			return plan, nil
		}
	}
	plan, err := newPlan(of)
	if err != nil {
		return nil, err
	}
	entry := weak.Make(plan)
	plans.Store(key, entry)
	runtime.AddCleanup(plan, func(key entryKey[Key, Plan]) { plans.CompareAndDelete(key, entry) }, key)
	return plan, nil
}
