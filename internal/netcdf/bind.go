//go:build (linux || darwin || windows) && (amd64 || arm64)

package netcdf

import (
	"errors"

	"github.com/ebitengine/purego"
)

func bindLibrary(name string) (*library, error) {
	lookUp, err := openShared(name)
	if err != nil {
		return nil, err
	}
	l := &library{}
	return l, errors.Join(
		bind(lookUp, &l.open, "nc_open"), bind(lookUp, &l.close, "nc_close"), bind(lookUp, &l.strerror, "nc_strerror"),
		bind(lookUp, &l.inqGrps, "nc_inq_grps"), bind(lookUp, &l.inqGrpname, "nc_inq_grpname"),
		bind(lookUp, &l.inqNvars, "nc_inq_nvars"), bind(lookUp, &l.inqVar, "nc_inq_var"), bind(lookUp, &l.inqDim, "nc_inq_dim"),
		bind(lookUp, &l.inqAttname, "nc_inq_attname"), bind(lookUp, &l.inqAtt, "nc_inq_att"),
		bind(lookUp, &l.getAttText, "nc_get_att_text"), bind(lookUp, &l.getAttDouble, "nc_get_att_double"),
		bind(lookUp, &l.getAttString, "nc_get_att_string"), bind(lookUp, &l.freeString, "nc_free_string"),
		bind(lookUp, &l.getVara, "nc_get_vara"), bind(lookUp, &l.inqNatts, "nc_inq_natts"),
		bind(lookUp, &l.inqVarChunking, "nc_inq_var_chunking"), bind(lookUp, &l.inqVarFilter, "nc_inq_var_filter"),
	)
}

func bind[Func any](lookUp func(symbol string) (uintptr, error), function *Func, symbol string) error {
	address, err := lookUp(symbol)
	if err == nil {
		purego.RegisterFunc(function, address)
	}
	return err
}
