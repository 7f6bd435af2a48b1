"""Writes the fixtures of files with labelled axes, and checks that xarray reads Sphaera's results as it reads their sources.

    python tools/peers/meaning.py write            dataset/testdata/meaning.zip and internal/calendar/testdata/cftime.json
    python tools/peers/meaning.py check SPHAERA    also compares the navy winds' kinetic energy with ducc0, if they are installed

It needs numpy, xarray, netCDF4, cftime, zarr, numcodecs and, for the winds, ducc0.
"""
import io
import json
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import cftime
import netCDF4
import numcodecs
import numpy as np
import xarray as xr
import zarr

ROOT = Path(__file__).resolve().parents[2]
WINDS = Path("/usr/share/ferret-vis/data/monthly_navy_winds.cdf")
LAT, LON = np.linspace(90, -90, 7), np.arange(12) * 30.0
PHI, LAMBDA = np.meshgrid(np.radians(LAT), np.radians(LON), indexing="ij")
GRID = {"lat": ("lat", LAT, {"units": "degrees_north"}), "lon": ("lon", LON, {"units": "degrees_east"})}
warnings.simplefilter("ignore")


def known(phi, lam):
    """The field of files.py."""
    return 5 + np.sin(phi) + 2 * np.cos(phi) * np.cos(lam - 0.5) + np.cos(phi) ** 2 * np.sin(phi) * np.sin(2 * lam)


def air(calendar="standard"):
    """Field number k, counted from 1, is k times the known one."""
    times = xr.date_range("2000-02-28", periods=6, freq="12h", calendar=calendar)
    values = (np.arange(1, 13).reshape(6, 2, 1, 1) * known(PHI, LAMBDA)).astype("f4")
    attributes = {"units": "K", "long_name": "Air temperature", "cell_measures": "area: areacella", "ancillary_variables": "flag"}
    coordinates = {"time": times, "level": ("level", [850.0, 500.0], {"units": "hPa"}), "run": "r1", **GRID}
    return xr.Dataset({"t": (("time", "level", "lat", "lon"), values, attributes)}, coordinates, {"title": "A known field"})


def write_formats(out):
    for calendar in ["standard", "noleap", "360_day"]:
        air(calendar).to_netcdf(out / f"{calendar}.nc", format="NETCDF3_CLASSIC")
    chunks = {"chunks": (4, 1, 4, 5)}
    air().to_netcdf(out / "along_time.nc", encoding={"t": {"zlib": True, "chunksizes": chunks["chunks"]}})
    (out / "user_block.nc").write_bytes(b"A user block".ljust(512, b"\0") + (out / "along_time.nc").read_bytes())
    one = {"chunks": (6, 2, 7, 12)}
    for name, version, encoding in [
        ("v2", 2, chunks), ("v3", 3, chunks), ("v3_sharded", 3, {"chunks": (2, 1, 7, 6), "shards": (4, 2, 7, 12)}),
        *[(f"v2_{c}_{s}", 2, {**one, "compressors": numcodecs.Blosc(c, shuffle=s)}) for c, s in [("zstd", 2), ("zlib", 1), ("blosclz", 1), ("lz4hc", 0)]],
        ("v2_zlib", 2, {**one, "compressors": numcodecs.Zlib()}), ("v3_gzip", 3, {**one, "compressors": zarr.codecs.GzipCodec()}),
        ("v3_blosc", 3, {**one, "compressors": zarr.codecs.BloscCodec(cname="lz4", shuffle="bitshuffle")}),
        ("unknown_codec", 2, {**one, "compressors": numcodecs.LZMA()}),
    ]:
        air().to_zarr(out / f"{name}.zarr", zarr_format=version, encoding={"t": encoding}, consolidated=version == 2)


def write_series(out):
    classic = {"format": "NETCDF3_CLASSIC"}
    for name, part in {"late": {"time": [5, 3]}, "early": {"time": [0, 1, 2]}, "scalar": {"time": 4}, "one_level": {"time": [4], "level": [1]}}.items():
        air().isel(part).to_netcdf(out / f"part_{name}.nc", encoding={"time": {"units": "hours since 2000-02-01" if name == "late" else "minutes since 1999-01-01"}}, **classic)
    air().rename(t="q").isel(time=slice(None, None, -1)).to_netcdf(out / "q_backwards.nc", **classic)
    air().rename(t="q").isel(time=slice(1, None)).to_netcdf(out / "q_short.nc", **classic)
    members = air().isel(level=0, drop=True).assign_coords(time=[20000101, 20000201, 20000301, 20000401, 20000501, 20000601]).rename(time="date")
    members.expand_dims(time=[0, 1]).assign_coords(time=("time", [0, 1], {"standard_name": "realization"})).to_netcdf(out / "members.nc", **classic)


def nested_z(nside):
    """sin(latitude) of each HEALPix pixel, in nested order."""
    face, inside = np.divmod(np.arange(12 * nside**2), nside**2)
    x, y = (sum(((inside >> 2 * b + odd) & 1) << b for b in range(16)) for odd in (0, 1))
    ring = (face // 4 + 2) * nside - x - y - 1
    cap = 1 - np.minimum(ring, 4 * nside - ring) ** 2 / (3 * nside**2)
    return np.where(ring < nside, cap, np.where(ring > 3 * nside, -cap, (2 * nside - ring) * 2 / (3 * nside)))


def write_coordinates(out):
    def save(name, variables, coordinates):
        xr.Dataset(variables, coordinates).to_netcdf(out / name, format="NETCDF3_CLASSIC")

    def cells(name, index, level, mapping=np.int32(0), times=False):
        z = nested_z(2**level)[index]
        attributes = {"grid_mapping_name": "healpix", "indexing_scheme": "nested", "refinement_level": np.int32(level)}
        variable = (("time", "cell"), [z, z]) if times else ("cell", z)
        coordinates = {"cell": ("cell", index, {"standard_name": "healpix_index"})} | ({"time": air().time[:2].values} if times else {})
        save(name, {"z": (*variable, {"grid_mapping": "crs"}), "crs": ((), mapping, attributes)}, coordinates)

    cells("healpix_char.nc", np.arange(192), 2, mapping=np.bytes_(b"x"))
    cells("healpix_permuted.nc", np.random.default_rng(1).permutation(192), 2)
    cells("healpix_time.nc", np.arange(192), 2, times=True)
    cells("healpix_regional.nc", np.arange(192), 3)
    save("unstructured.nc", {"z": (("time", "ncells"), np.ones((4, 80)))}, {"time": air().time[:4].values})
    save("west_south.nc", {"t": (("y", "x"), known(-PHI, -LAMBDA))}, {"y": ("y", LAT, {"units": "degrees_south"}), "x": ("x", LON, {"units": "degrees_west"})})

    # The grid's pole is at 30°N 140°E. The true pole then lies on the grid's meridian 0.
    lat, lon = np.radians([30, 140])
    up, pole = np.array([0, 0, 1]), np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    first = (up - pole * pole[2]) / np.cos(lat)
    x, y, z = np.einsum("kij,kc->cij", [np.cos(PHI) * np.cos(LAMBDA), np.cos(PHI) * np.sin(LAMBDA), np.sin(PHI)], [first, np.cross(pole, first), pole])
    true = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
    rotated = {name: (name, values, {"units": "degrees", "standard_name": standard}) for name, values, standard in [("rlat", LAT, "grid_latitude"), ("rlon", LON, "grid_longitude")]}
    mapping = {"grid_mapping_name": "rotated_latitude_longitude", "grid_north_pole_latitude": 30.0, "grid_north_pole_longitude": 140.0}
    field = {"t": (("rlat", "rlon"), known(*true), {"grid_mapping": "pole"})}
    save("rotated.nc", field | {"pole": ((), 0, mapping)}, rotated)
    curved = {name: (("rlat", "rlon"), np.degrees(angle), GRID[name][2]) for name, angle in zip(GRID, true)}
    save("rotated_curved.nc", field | {"pole": ((), 0, mapping)}, rotated | curved)
    save("rotated_unsaid.nc", field, rotated)

    with netCDF4.Dataset(out / "groups.nc", "w") as file:
        file.createDimension("lat", 7), file.createDimension("lon", 12)
        for name, order in {"a": 1, "b": -1}.items():
            group = file.createGroup(name)
            for axis, values in {"lat": LAT[::order], "lon": LON}.items():
                group.createVariable(axis, "f8", (axis,))[:] = values
            group.createVariable("t", "f8", ("lat", "lon"))[:] = known(PHI, LAMBDA)[::order]
    for name, kind, attributes in [("short", "i2", {"missing_value": np.int16(-999)}), ("ushort", "u2", {}), ("packed", "i2", {"scale_factor": 0.01})]:
        with netCDF4.Dataset(out / f"unwritten_{name}.nc", "w", format="NETCDF3_64BIT_DATA") as file:
            for axis, values in {"time": [0, 1], "lat": LAT, "lon": LON}.items():
                file.createDimension(axis, len(values))
                file.createVariable(axis, "f8", (axis,))[:] = values
            variable = file.createVariable("t", kind, ("time", "lat", "lon"))
            variable.setncatts(attributes)
            variable[0] = 280
            assert variable[:].mask[1].all()
    np.save(out / "fewer_orders.npy", np.eye(105, dtype=complex)[35])


def write_dates():
    rng, cases = np.random.default_rng(1), []
    for calendar in ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]:
        for units, scale in [("days since 1-1-1 00:00:0.0", 3e6), ("hours since 1582-10-01", 4e3), ("seconds since 1970-01-01T00:00:00Z", 4e9), ("minutes since 1900-02-28 06:30 -6:00", 1e7)]:
            values = np.floor(rng.uniform(0, scale, 6)) / 4
            dates = cftime.num2date(values, units.replace(" -6:00", " -06:00"), calendar)
            cases.append({"Calendar": calendar, "Units": units, "Values": list(values), "Dates": [[d.year, d.month, d.day, d.hour, d.minute, d.second, d.microsecond] for d in dates]})
    path = ROOT / "internal/calendar/testdata/cftime.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text("[\n" + ",\n".join(json.dumps(case) for case in cases) + "\n]\n")


def write_all(out):
    write_formats(out), write_series(out), write_coordinates(out)


def check(sphaera, out):
    def run(*args):
        return subprocess.run([sphaera, *map(str, args), "--overwrite"], cwd=out, check=True, capture_output=True, text=True).stdout

    def opened(name):
        with netCDF4.Dataset(out / name) as file:
            for variable in file.variables.values():
                for key in {"coordinates", "grid_mapping", "bounds", "ancillary_variables", "cell_measures"} & set(variable.ncattrs()):
                    assert set(variable.getncattr(key).split()) <= set(file.variables), (name, variable.name, key)
        return xr.load_dataset(out / name, decode_coords="all")

    for name in ["standard.nc", "noleap.nc", "360_day.nc", "v2.zarr", "v3.zarr", "members.nc", "rotated_curved.nc", "healpix_time.nc", "healpix_permuted.nc"]:
        run("regrid", name, "--bandlimit", 4, "-o", "out.nc")
        source, ours = xr.load_dataset(out / name, decode_coords="all"), opened("out.nc")
        if name == "members.nc":  # whose dates are digits, and not its first axis
            dates = np.array([f"{str(date)[:4]}-{str(date)[4:6]}-{str(date)[6:8]}" for date in source.date.values], "datetime64[ns]")
            source = source.assign_coords(date=dates).transpose("date", ...)
        xr.testing.assert_allclose(source, ours, rtol=1e-5, atol=1e-9)
        assert all(ours[v].dtype == source[v].dtype for v in source.data_vars), name
    run("regrid", "part_scalar.nc", "part_late.nc", "part_early.nc", "-o", "out.nc")
    xr.testing.assert_allclose(air(), opened("out.nc"), rtol=1e-5)
    run("analyze", "360_day.nc", "-o", "coefficients.nc")
    run("synthesize", "coefficients.nc", "--grid", "equiangular-poles", "--nlat", 7, "--nlon", 12, "-o", "out.nc")
    xr.testing.assert_allclose(air("360_day"), opened("out.nc"), rtol=1e-5)
    run("regrid", "standard.nc", "--nside", 4, "-o", "out.nc")
    assert opened("out.nc").crs.refinement_level == 2 and opened("out.nc").t.long_name == "Air temperature"
    print("xarray reads every result with its source's coordinates.")
    if WINDS.exists():
        check_winds(np.loadtxt(io.StringIO(run("spectrum", WINDS, "--vector", "UWND,VWND", "--bandlimit", 32)), delimiter=",", skiprows=1)[:, 1])


def check_winds(ours):
    import ducc0

    degrees = np.concatenate([np.arange(m, 32) for m in range(32)])
    weights = ducc0.sht.get_gridweights("CC", 73)[:, None] / 144 / (4 * np.pi)
    theirs, within = np.zeros(32), 0
    with netCDF4.Dataset(WINDS) as file:
        months = list(zip(file["UWND"][:, ::-1].astype("f8"), file["VWND"][:, ::-1].astype("f8")))
    for u, v in months:
        alm = ducc0.sht.analysis_2d(map=np.array([-v, u]), spin=1, lmax=31, geometry="CC")
        power = (np.abs(alm) ** 2).sum(0) * np.where(np.arange(len(degrees)) < 32, 1, 2)
        theirs += np.bincount(degrees, power) / (8 * np.pi) / len(months)
        within += (weights * ducc0.sht.synthesis_2d(alm=alm, spin=1, lmax=31, geometry="CC", ntheta=73, nphi=144) ** 2).sum() / 2 / len(months)
    worst = np.abs(ours[1:] / theirs[1:] - 1).max()
    print(f"Navy winds: the spectrum sums to {ours.sum():.6f}, the band holds {within:.6f}, and the worst degree is {worst:.1e} from ducc0's.")
    assert worst < 1e-3 and abs(ours.sum() / within - 1) < 1e-3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_all(Path(folder))
        if sys.argv[1] == "check":
            check(Path(sys.argv[2]).resolve(), Path(folder))
        else:
            write_dates()
            with zipfile.ZipFile(ROOT / "dataset/testdata/meaning.zip", "w") as archive:
                for path in sorted(p for p in Path(folder).rglob("*") if p.is_file()):
                    archive.writestr(zipfile.ZipInfo(path.relative_to(folder).as_posix()), path.read_bytes(), zipfile.ZIP_DEFLATED)
