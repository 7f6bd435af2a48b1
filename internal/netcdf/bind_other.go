//go:build !((linux || darwin || windows) && (amd64 || arm64))

package netcdf

import "errors"

func bindLibrary(string) (*library, error) {
	return nil, errors.New("it cannot be loaded on this system, so convert the file with nccopy -k cdf5")
}
