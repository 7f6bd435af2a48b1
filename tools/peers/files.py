"""Writes one small field as other programs save it: python files.py DIR. Needs NumPy and netCDF4.

Field k of a file is (k + 1) times field(lat, lon), which dataset's tests know too.
"""
import sys
from pathlib import Path

import netCDF4
import numpy as np

out = Path(sys.argv[1])
out.mkdir(parents=True, exist_ok=True)
poles, centres = np.linspace(90, -90, 7), np.arange(75, -90, -30.0)
east = np.arange(0, 360, 30.0)


def field(lat, lon, leading=()):
    lat, lon = np.radians(np.meshgrid(lat, lon, indexing="ij"))
    one = 5 + np.sin(lat) + 2 * np.cos(lat) * np.cos(lon - 0.5) + np.cos(lat) ** 2 * np.sin(lat) * np.sin(2 * lon)
    return np.arange(1, np.prod(leading) + 1).reshape(*leading, 1, 1) * one


def netcdf(name, form, lat=poles, lon=east, leading=(), axes=("lat", "lon"), names=None, coordinate="f8", dtype="f8",
           order=None, group=None, options={}, **attributes):
    with netCDF4.Dataset(out / f"{name}.nc", "w", format=form) as root:
        root.title = "A test field"
        dimensions = ["time", "level"][:len(leading)] + list(axes)
        for dimension, length in zip(dimensions, (*leading, len(lat), len(lon))):
            root.createDimension(dimension, None if dimension == "time" and not order else length)
        if leading and "lone" not in name:
            root.createVariable("time", "i2", "time")[:] = range(leading[0])
        for variable, axis, values, units in zip(names or axes, axes, (lat, lon), ("degrees_north", "degree_E")):
            root.createVariable(variable, coordinate, axis)[:] = values
            if form == "NETCDF4":
                root[variable].setncattr_string("units", units)
            else:
                root[variable].units = units
        order = order or range(len(dimensions))
        parent = root.createGroup(group) if group else root
        data = parent.createVariable("t", dtype, [dimensions[i] for i in order], **options)
        data.setncatts({"units": "K", **attributes})
        values = np.ma.array(field(lat, lon, leading).transpose(order))
        if "holes" in name:
            values[..., 2, 3:5] = np.ma.masked
        data[:] = values


netcdf("cdf1", "NETCDF3_CLASSIC")
netcdf("cdf2_records", "NETCDF3_64BIT_OFFSET", leading=(3, 2), dtype="f4")
netcdf("cdf5_unsigned", "NETCDF3_64BIT_DATA", leading=(2,), dtype="u4", scale_factor=1e-7)
netcdf("lone_record_packed", "NETCDF3_CLASSIC", lon=np.arange(9) * 40.0, leading=(2,), dtype="i2", scale_factor=np.float32(0.0005),
       add_offset=np.float32(8), valid_range=np.float32([0, 20]))
netcdf("unsigned_bytes", "NETCDF3_CLASSIC", dtype="i1", _Unsigned="true", scale_factor=0.04)
netcdf("south_first_odd_names", "NETCDF3_CLASSIC", lat=centres[::-1], lon=east + 20.5, axes=("j", "i"), names=("YAX", "XAX"))
netcdf("from_west_repeated", "NETCDF3_CLASSIC", lon=np.linspace(-180, 180, 12), coordinate="f4")
netcdf("westward_wrapped", "NETCDF3_CLASSIC", lon=np.roll(east, 5)[::-1])
netcdf("longitude_first", "NETCDF3_CLASSIC", leading=(2,), order=(0, 2, 1))
netcdf("time_last", "NETCDF3_CLASSIC", leading=(3,), order=(1, 2, 0))
netcdf("gauss", "NETCDF3_CLASSIC", lat=np.degrees(np.arcsin(np.polynomial.legendre.leggauss(6)[0])), coordinate="f4")
netcdf("no_north_pole", "NETCDF3_CLASSIC", lat=poles[1:])
netcdf("holes", "NETCDF3_CLASSIC", leading=(2,), dtype="f4", options={"fill_value": -1e34})
netcdf("holes_packed", "NETCDF3_CLASSIC", leading=(2,), dtype="i2", scale_factor=0.001, missing_value=np.int16(32766))
netcdf("netcdf4", "NETCDF4", leading=(3, 2), group="model", options={"zlib": True})
netcdf("netcdf4_holes", "NETCDF4_CLASSIC", leading=(2,), dtype="f4")

np.save(out / "big_endian.npy", field(poles, east).astype(">f4"))
np.save(out / "fortran.npy", np.asfortranarray(field(poles, east, (2, 3))))
np.save(out / "half.npy", field(poles, east).astype("f2"))
np.save(out / "millionths.npy", np.round(-1e6 * field(poles, east)).astype(">i4"))
np.savez(out / "with_axes.npz", t=field(centres, east - 180, (2,)), lat=centres, lon=east - 180, note="text")
lon, lat = np.meshgrid(east, poles[::-1])
np.savez_compressed(out / "with_mesh.npz", t=field(poles[::-1], east), latitude=lat, longitude=lon)
np.save(out / "coefficients_fortran.npy", np.asfortranarray(np.array([[1, 0], [2, 3 + 4j], [5, 6 + 7j]], "c8")))
np.save(out / "coefficients_healpy.npy", np.array([1, 2, 3 + 4j]))
