package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sphaera/sphaera/sphere"
)

// gridSize is the flags that size a new grid.
type gridSize struct {
	Nlat  *int `placeholder:"N" help:"Rings. By default, enough for the coefficients."`
	Nlon  *int `placeholder:"N" help:"Points on a ring. By default, about twice the rings."`
	Nside *int `placeholder:"N" help:"The resolution of a healpix grid."`
}

func (size gridSize) given() bool { return size != gridSize{} }

// grid has what the flags leave open from the kind's usual grid for the band.
func (size gridSize) grid(kind sphere.Kind, band sphere.Band) (sphere.Grid, error) {
	usual := kind.GridFor(band)
	switch healpix := kind == sphere.KindHEALPix; {
	case healpix && (size.Nlat != nil || size.Nlon != nil) || !healpix && size.Nside != nil:
		return usual, errors.New("a healpix grid takes --nside, and the others take --nlat and --nlon")
	case size.Nside != nil:
		usual = sphere.HEALPix(*size.Nside)
		fallthrough
	case healpix:
		return usual, usual.Validate()
	case kind.Ragged() && size.Nlon != nil:
		return usual, fmt.Errorf("the rings of the %s grid have lengths of their own, so it takes only --nlat", kind)
	case kind == sphere.KindOctahedral && size.Nlat != nil:
		return sphere.Octahedral(*size.Nlat), sphere.Octahedral(*size.Nlat).Validate()
	}
	nlat, nlon := usual.NLat(), usual.NLon()
	if size.Nlat != nil {
		nlat = *size.Nlat
		nlon = max(nlon, 2*kind.Grid(nlat, 1).MaxBand().LMax)
	}
	if size.Nlon != nil {
		nlon = *size.Nlon
	}
	return kind.Grid(nlat, nlon), kind.Grid(nlat, nlon).Validate()
}

func gridNames() string {
	var names []string
	for _, kind := range sphere.Kinds() {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}
