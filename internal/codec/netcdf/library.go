package netcdf

import (
	"unsafe"

	"github.com/sphaera/sphaera/internal/system/library"
)

// functions has the C functions of the same names. Each returns a status.
type functions struct {
	open           func(path string, mode int32, file *int32) int32
	close          func(file int32) int32
	inqGrps        func(group int32, count, groups *int32) int32
	inqGrpname     func(group int32, name *byte) int32
	inqNvars       func(group int32, count *int32) int32
	inqVar         func(group, variable int32, name *byte, code *typeCode, rank, dimensions, attributes *int32) int32
	inqDim         func(group, dimension int32, name *byte, length *uint) int32
	inqAttname     func(group, variable, attribute int32, name *byte) int32
	inqAtt         func(group, variable int32, name string, code *typeCode, length *uint) int32
	getAttText     func(group, variable int32, name string, text *byte) int32
	getAttString   func(group, variable int32, name string, texts **byte) int32
	freeString     func(count uint, texts **byte) int32
	getAttDouble   func(group, variable int32, name string, values *float64) int32
	getVara        func(group, variable int32, start, count *uint, values unsafe.Pointer) int32
	inqNatts       func(group int32, count *int32) int32
	inqVarChunking func(group, variable int32, storage *int32, lengths *uint) int32
	inqVarFilter   func(group, variable int32, id *uint32, count *uint, settings *uint32) int32
	strerror       func(status int32) string
}

var libnetcdf = library.Library[functions]{
	Name: "netcdf", Oldest: 11, Newest: 30, Files: "NetCDF-4 files",
	Packages: "libnetcdf-dev on Debian and Ubuntu, netcdf on Fedora and in Homebrew, libnetcdf from conda-forge",
	Bind: func(b *library.Binder, l *functions) {
		library.Bind(b, &l.open, "nc_open")
		library.Bind(b, &l.close, "nc_close")
		library.Bind(b, &l.strerror, "nc_strerror")
		library.Bind(b, &l.inqGrps, "nc_inq_grps")
		library.Bind(b, &l.inqGrpname, "nc_inq_grpname")
		library.Bind(b, &l.inqNvars, "nc_inq_nvars")
		library.Bind(b, &l.inqVar, "nc_inq_var")
		library.Bind(b, &l.inqDim, "nc_inq_dim")
		library.Bind(b, &l.inqAttname, "nc_inq_attname")
		library.Bind(b, &l.inqAtt, "nc_inq_att")
		library.Bind(b, &l.getAttText, "nc_get_att_text")
		library.Bind(b, &l.getAttDouble, "nc_get_att_double")
		library.Bind(b, &l.getAttString, "nc_get_att_string")
		library.Bind(b, &l.freeString, "nc_free_string")
		library.Bind(b, &l.getVara, "nc_get_vara")
		library.Bind(b, &l.inqNatts, "nc_inq_natts")
		library.Bind(b, &l.inqVarChunking, "nc_inq_var_chunking")
		library.Bind(b, &l.inqVarFilter, "nc_inq_var_filter")
	},
}
