//go:build (linux || darwin) && (amd64 || arm64)

package library

import "github.com/ebitengine/purego"

func openShared(name string) (lookUp func(symbol string) (uintptr, error), err error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(symbol string) (uintptr, error) { return purego.Dlsym(handle, symbol) }, err
}
