"""Checks the regrid command against cdo and healpy: python regrid.py SPHAERA. Needs cdo, xarray and healpy.

With --values in place of the command, it prints those of cdo that dataset/regrid_test.go keeps."""
import os
import subprocess
import sys
import tempfile

import healpy
import numpy as np
import xarray

rng = np.random.default_rng(0)


def run(*command):
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def save(name, values, lat, lon):
    coordinates = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    xarray.Dataset({"rain": (("lat", "lon"), values, {"units": "mm"})}, coordinates).to_netcdf(name)


def by_cdo(operator, lat, lon):
    save("like.nc", np.zeros((len(lat), len(lon))), lat, lon)
    run("cdo", "-b", "F64", f"{operator},like.nc", "in.nc", "cdo.nc")
    return xarray.load_dataset("cdo.nc").rain.values


def print_values():
    lat, lon = np.linspace(90, -90, 13), np.arange(24) * 15.0
    phi, lam = np.meshgrid(np.radians(lat), np.radians(lon), indexing="ij")
    save("in.nc", np.maximum(0, np.sin(5 * lam + 3 * phi) + np.sin(phi)), lat, lon)
    print(np.array2string(by_cdo("remapcon", np.linspace(72, -72, 5), np.arange(7) * 360 / 7), precision=9, suppress_small=True, separator=", "))


def report(what, ours, theirs):
    both = np.isfinite(ours)
    error = np.abs(ours - theirs)[both].max() / np.abs(theirs[both]).max()
    print(f"{what}: {error:.1e}")
    assert error < 1e-5, what


def check(sphaera):
    sources = {
        "poles": (np.linspace(90, -90, 73), np.arange(144) * 2.5),
        "centres, south first, from -179.5": (np.arange(-89.5, 90), np.arange(-179.5, 180)),
        "interior": (np.arange(-88.0, 89, 2), np.arange(180) * 2.0),
    }
    targets = ["equiangular-poles --nlat 37", "equiangular-centres --nlat 50", "equiangular-poles --nlat 241"]
    for name, (lat, lon) in sources.items():
        rain = rng.gamma(0.3, 8, (len(lat), len(lon))) * (rng.random((len(lat), len(lon))) < 0.4)
        land = np.cos(np.radians(lat))[:, None] * np.sin(np.radians(3 * lon)) > 0.4
        for mask, values in ("", rain), (", masked", np.where(land, np.nan, rain)):
            save("in.nc", values, lat, lon)
            for target in targets:
                run(sphaera, "regrid", "in.nc", "--grid", *target.split(), "--overwrite", "-o", "ours.nc")
                ours = xarray.load_dataset("ours.nc")
                report(f"{name}{mask} to {target}", ours.rain.values, by_cdo("remapcon", ours.lat.values, ours.lon.values))

    hits = rng.gamma(0.3, 8, 12 * 64**2) * (rng.random(12 * 64**2) < 0.4)
    healpy.write_map("in.fits", hits, dtype=np.float64)
    for nside in 16, 128:
        run(sphaera, "regrid", "in.fits", "--nside", nside, "--overwrite", "-o", "ours.fits")
        report(f"nside 64 to {nside}", healpy.read_map("ours.fits"), healpy.ud_grade(hits, nside))


argument = sys.argv[1]
command = os.path.abspath(argument)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print_values() if argument == "--values" else check(command)
