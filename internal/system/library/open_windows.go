//go:build amd64 || arm64

package library

import "syscall"

func openShared(name string) (lookUp func(symbol string) (uintptr, error), err error) {
	handle, err := syscall.LoadLibrary(name)
	return func(symbol string) (uintptr, error) { return syscall.GetProcAddress(handle, symbol) }, err
}
