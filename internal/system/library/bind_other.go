//go:build !((linux || darwin || windows) && (amd64 || arm64))

package library

import "errors"

func openShared(string) (func(string) (uintptr, error), error) {
	return nil, errors.New("no library can be loaded on this system, so convert the file to classic NetCDF")
}

func register[Func any](*Func, uintptr) {}
