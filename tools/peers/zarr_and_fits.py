"""Writes the files of the Zarr and FITS codecs' tests: python zarr_and_fits.py internal/codec.

Needs zarr, xarray, netCDF4 and healpy. Unless its test says otherwise, an array counts up from 0."""
import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import healpy
import netCDF4
import numcodecs
import numpy as np
import xarray
import zarr
from astropy.io import fits

COUNTING = np.arange(24).reshape(4, 6)


def stores(folder):
    second = zarr.open_group(folder / "second.zarr", mode="w", zarr_format=2)
    third = zarr.open_group(folder / "third.zarr", mode="w")

    def add(group, name, dtype, values=COUNTING, **options):
        group.create_array(name, shape=values.shape, dtype=dtype, **{"chunks": (3, 4)} | options)[...] = values

    for name, codec in dict(zlib=numcodecs.Zlib(), bz2=numcodecs.BZ2(), lz4=numcodecs.LZ4(), blosc=numcodecs.Blosc()).items():
        add(second, f"counting_{name}", "f4", compressors=codec)
    add(second, "counting_fortran", ">i2", order="F")
    add(second, "counting_shuffled", "f8", filters=[numcodecs.Shuffle(8)])
    add(third, "counting_zstd", "u1")
    add(third, "counting_sharded", "f8", chunks=(2, 3), shards=(4, 6))
    for group in second, third:
        add(group, "odd", bool, COUNTING % 2 == 1)
        add(group, "true", bool, COUNTING >= 0, fill_value=True)
    add(second, "marked", "i2", fill_value=-99)
    for dtype in "i2", "f4":
        add(second, f"gap_{dtype}", dtype, fill_value=None)
        (folder / f"second.zarr/gap_{dtype}/0.1").unlink()

    zeros = xarray.Dataset({"mask": (("time", "x"), np.zeros((1, 3), bool))}, {"time": [0]})
    zeros.to_zarr(folder / "zeros.zarr", zarr_format=2, consolidated=False)

    with netCDF4.Dataset(f"file://{folder}/netcdf.zarr#mode=nczarr,file", "w") as store:
        store.createDimension("y", 4)
        store.createDimension("x", 6)
        for name, dtype in [("counting_short", "i2"), ("counting_double", "f8"), ("counting_text", "i2")]:
            store.createVariable(name, dtype, ("y", "x"), zlib=True)[:] = COUNTING
    path = folder / "netcdf.zarr/counting_text/.zarray"
    metadata = json.loads(path.read_text())
    metadata["filters"][0]["elementsize"] = "0"  # as libnetcdf 4.9 spells it
    path.write_text(json.dumps(metadata))


def skies(folder):
    pixels = np.arange(48.0)
    cards = [("FREQ", 143), ("BEAMSIZE", 7.25), ("TELESCOP", "Planck"), ("POLAR", True), ("HIERARCH DETECTOR SET", "all")]
    healpy.write_map(folder / "galactic.fits", pixels, coord="G", extra_header=cards, dtype=np.float64)
    healpy.write_map(folder / "celestial.fits", pixels, extra_header=[("COORDSYS", "Celestial"), ("FREQ", 217)], dtype=np.float32)
    healpy.write_map(folder / "odd.fits", pixels % 2 == 1, dtype=bool)
    healpy.write_map(folder / "nearly_unseen.fits", np.r_[healpy.UNSEEN * (1 + 1e-7), -1.6e30, pixels[2:]], dtype=np.float64)
    for name, nside in ("no_ordering", 2), ("wrong_nside", 1):
        table = fits.BinTableHDU.from_columns([fits.Column("T", "E", array=pixels)])
        table.header.update(PIXTYPE="HEALPIX", NSIDE=nside)
        table.writeto(folder / f"{name}.fits")
    degree, order = healpy.Alm.getlm(3)
    healpy.write_alm(folder / "alm.fits", degree + 1j * order)
    healpy.write_alm(folder / "teb.fits", [k * (degree + 1j * order) for k in (1, 2, 3)], mmax=1)


warnings.simplefilter("ignore")
for codec, write in ("zarr", stores), ("fits", skies):
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        shutil.make_archive(f"{sys.argv[1]}/{codec}/testdata/files", "zip", scratch)
