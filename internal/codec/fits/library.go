package fits

import "github.com/sphaera/sphaera/internal/system/library"

// functions has CFITSIO's. Each does nothing once the status that it is given is an error.
type functions struct {
	// openOnDisk takes a path as it is.
	// The usual call would read brackets in it as filters, and some paths as network addresses.
	openOnDisk func(file *uintptr, path string, mode int32, status *int32) int32
	close      func(file uintptr, status *int32) int32
	moveTo     func(file uintptr, unit int32, kind, status *int32) int32
	keyword    func(file uintptr, name string, value, comment *byte, status *int32) int32
	columns    func(file uintptr, count, status *int32) int32
	rows       func(file uintptr, count *int64, status *int32) int32
	columnType func(file uintptr, column int32, code *int32, repeat, width *int64, status *int32) int32
	readColumn func(file uintptr, column int32, row, first, count int64, null float64,
		values *float64, anyNull, status *int32) int32
	readLogical func(file uintptr, column int32, row, first, count int64, null byte,
		values *byte, anyNull, status *int32) int32
	cardCount func(file uintptr, count, room, status *int32) int32
	card      func(file uintptr, number int32, name, value, comment *byte, status *int32) int32
	describe  func(status int32, text *byte)
}

var cfitsio = library.Library[functions]{
	Name: "cfitsio", Oldest: 5, Newest: 14, Files: "FITS files",
	Packages: "libcfitsio10 or libcfitsio-dev on Debian and Ubuntu, cfitsio on Fedora, " +
		"in Homebrew and from conda-forge",
	Bind: func(b *library.Binder, f *functions) {
		library.Bind(b, &f.openOnDisk, "ffdkopn")
		library.Bind(b, &f.close, "ffclos")
		library.Bind(b, &f.moveTo, "ffmahd")
		library.Bind(b, &f.keyword, "ffgkys")
		library.Bind(b, &f.columns, "ffgncl")
		library.Bind(b, &f.rows, "ffgnrwll")
		library.Bind(b, &f.columnType, "ffeqtyll")
		library.Bind(b, &f.readColumn, "ffgcvd")
		library.Bind(b, &f.readLogical, "ffgcvl")
		library.Bind(b, &f.cardCount, "ffghsp")
		library.Bind(b, &f.card, "ffgkyn")
		library.Bind(b, &f.describe, "ffgerr")
	},
}
