"""Writes dataset/testdata/sky_and_weather.zip: FITS files as healpy saves them, and GRIB files made from ecCodes's templates.

python sky_and_weather.py write          needs healpy, astropy, eccodes and Debian's healpy-data
python sky_and_weather.py check SPHAERA  has healpy open what that program writes

The fields are multiples of field(lat, lon), which dataset's tests know too.
"""
import itertools
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import eccodes
import healpy
import numpy as np
from astropy.io import fits

ROOT = Path(__file__).resolve().parents[2]
WMAP = "/usr/share/healpy/test/data/wmap_band_iqumap_r9_7yr_W_v4_udgraded32.fits"


def field(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return 5 + np.sin(lat) + 2 * np.cos(lat) * np.cos(lon - 0.5) + np.cos(lat) ** 2 * np.sin(lat) * np.sin(2 * lon)


def sky(nside, nest=False):
    lon, lat = healpy.pix2ang(nside, np.arange(12 * nside**2), nest=nest, lonlat=True)
    return field(lat, lon)


def write_fits():
    healpy.write_map("ring.fits", sky(4), column_units="K", coord="G")
    healpy.write_map("nested.fits.gz", sky(4, True), nest=True, dtype=np.float32)
    healpy.write_map("many_in_a_row.fits", sky(16), dtype=np.float32)
    healpy.write_map("one_in_a_row.fits", sky(16), dtype=np.float32, fits_IDL=False)
    healpy.write_map("columns.fits", [sky(4), 2 * sky(4)], column_names=["first", "second"])
    for name, nest, partial in [("unseen", False, False), ("explicit", False, True), ("explicit_nested", True, True)]:
        holed = sky(4, nest)
        holed[5:9] = healpy.UNSEEN
        healpy.write_map(f"{name}.fits", holed, nest=nest, partial=partial, dtype=np.float32)
    fits.PrimaryHDU(np.ones((4, 8))).writeto("image.fits")

    rng, (degrees, orders) = np.random.default_rng(1), healpy.Alm.getlm(5)
    teb = rng.normal(size=(3, len(degrees))) + 1j * rng.normal(size=(3, len(degrees))) * (orders > 0)
    teb[1:, degrees < 2] = 0
    square = np.zeros((3, 6, 6), complex)
    square[:, degrees, orders] = teb
    np.save("teb.npy", square)
    stokes = healpy.alm2map(teb, 4)
    healpy.write_map("cosmo.fits", stokes, extra_header=[("POLCCONV", "COSMO")])
    healpy.write_map("iau.fits", healpy.reorder(stokes * [[1], [1], [-1]], r2n=True), nest=True, extra_header=[("POLCCONV", "IAU")])

    # Each row is a degree of TT, EE, BB, TE, EB and TB.
    spectra = healpy.anafast(healpy.read_map(WMAP, field=None, dtype=np.float64), lmax=63, iter=100)
    np.savetxt("wmap_spectra.txt", spectra.T)
    return teb


def message(template, keys={}, points=None, scale=1, holes=()):
    """The points are ecCodes's own, unless they are given."""
    handle = eccodes.codes_grib_new_from_samples(template)
    if points is None:
        points = [eccodes.codes_get_array(handle, key) for key in ("latitudes", "longitudes")]
    for key, value in {"shortName": "t", "bitsPerValue": 24, **keys}.items():
        (eccodes.codes_set_array if np.ndim(value) else eccodes.codes_set)(handle, key, value)
    values = scale * field(*points).ravel()
    if holes:
        eccodes.codes_set(handle, "bitmapPresent", 1)
        values[list(holes)] = eccodes.codes_get(handle, "missingValue")
    eccodes.codes_set_values(handle, values)
    return eccodes.codes_get_message(handle)


def regular(edition, keys={}, west=False, north=False, by_column=False, alternating=False, lon=np.arange(0, 360, 30), **rest):
    lat, lon = np.linspace(90, -90, 7)[:: -1 if north else 1], lon[:: -1 if west else 1]
    points = np.array(np.meshgrid(lat, lon, indexing="xy" if by_column else "ij"))
    grid = {
        "Ni": len(lon), "Nj": len(lat), "iScansNegatively": int(west), "jScansPositively": int(north), "jPointsAreConsecutive": int(by_column),
        "latitudeOfFirstGridPointInDegrees": lat[0], "latitudeOfLastGridPointInDegrees": lat[-1], "jDirectionIncrementInDegrees": 30,
        "longitudeOfFirstGridPointInDegrees": float(lon[0]), "longitudeOfLastGridPointInDegrees": float(lon[-1]), "iDirectionIncrementInDegrees": 30,
    }
    if alternating:
        points[:, 1::2], grid["alternativeRowScanning"] = points[:, 1::2, ::-1].copy(), 1
    return message(f"regular_ll_pl_grib{edition}", {**grid, **keys}, points, **rest)


def gauss(rings):
    return -np.degrees(np.arcsin(np.polynomial.legendre.leggauss(rings)[0]))


def octahedral(rings):
    lengths = 20 + 4 * np.minimum(np.arange(rings), np.arange(rings)[::-1])
    lat = gauss(rings)
    keys = {
        "N": rings // 2, "Nj": rings, "pl": lengths, "latitudeOfFirstGridPointInDegrees": lat[0], "latitudeOfLastGridPointInDegrees": lat[-1],
        "longitudeOfLastGridPointInDegrees": 360 - 360 / lengths.max(),
    }
    return message("reduced_gg_pl_32_grib2", keys, (np.repeat(lat, lengths), np.concatenate([np.arange(n) * 360 / n for n in lengths])))


def two_in_one(first, second):
    """A message of edition 2 may repeat its sections from the fourth on."""
    at = 16
    while second[at + 4] != 4:
        at += int.from_bytes(second[at : at + 4])
    body = first[16:-4] + second[at:]
    return first[:8] + (16 + len(body)).to_bytes(8) + body


def write_grib():
    files = {}
    for edition in 1, 2:
        for west, north, by_column, alternating in itertools.product((0, 1), (0, 1), (0, 1), range(edition)):
            files[f"whole_scan_{west}{north}{by_column}{alternating}.grib{edition}"] = regular(edition, {}, west, north, by_column, alternating)
        files[f"whole_from_west.grib{edition}"] = regular(edition, lon=np.arange(-180, 180, 30))
        # Edition 1 rounds the last longitude to a thousandth of a degree, and ecCodes spreads that error over the row.
        files[f"whole_gauss.grib{edition}"] = message(f"regular_gg_pl_grib{edition}", points=np.meshgrid(gauss(64), np.arange(128) * 360 / 128, indexing="ij"))
        files[f"whole_reduced.grib{edition}"] = message(f"reduced_gg_pl_32_grib{edition}")
        files[f"bitmap.grib{edition}"] = regular(edition, holes=(27, 28))
        files[f"regional.grib{edition}"] = regular(edition, lon=np.arange(0, 150, 30))
    files["whole_octahedral.grib2"] = octahedral(16)
    files["whole_ccsds.grib2"] = regular(2, {"packingType": "grid_ccsds"})
    files["whole_bulletin.grib2"] = b"\x01\r\r\n123\r\r\nHTXA50 ECMF 010000\r\r\n" + regular(2) + b"\r\r\n\x03"
    files["polar.grib2"] = message("polar_stereographic_pl_grib2")
    files["two_in_one.grib2"] = two_in_one(regular(2, {"level": 500}), regular(2, {"level": 850}, scale=2))
    series = []
    for k, (day, member, lead, level) in enumerate(itertools.product((20000228, 20000229), (0, 1), (0, 6), (500, 850))):
        keys = {"productDefinitionTemplateNumber": 1, "dataDate": day, "dataTime": 1200, "number": member, "step": lead, "level": level}
        series += [regular(2, keys, scale=k + 1), regular(2, {**keys, "shortName": "z"}, scale=-k - 1)]
    files["series.grib2"] = b"".join(np.random.default_rng(2).permutation(np.array(series, dtype=object)))
    for name, contents in files.items():
        Path(name).write_bytes(contents)


def check(sphaera):
    teb = write_fits()
    for name in "cosmo.fits", "iau.fits":
        subprocess.run([sphaera, "regrid", name, "--nside", "32", "--bandlimit", "6", "--overwrite", "-o", "ours.fits"], check=True)
        fits.open("ours.fits").verify("exception")
        maps, header = healpy.read_map("ours.fits", field=None, h=True)
        maps[2] *= -1 if dict(header)["POLCCONV"] == "IAU" else 1
        error = np.abs(maps - healpy.alm2map(teb, 32)).max()
        print(f"{name}: healpy reads our maps, which differ from its own by {error:.1e}")
        assert error < 1e-10


if __name__ == "__main__":
    program = [Path(path).resolve() for path in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if sys.argv[1] == "check":
            check(*program)
        else:
            write_fits()
            write_grib()
            with zipfile.ZipFile(ROOT / "dataset/testdata/sky_and_weather.zip", "w") as archive:
                for path in sorted(Path().iterdir()):
                    archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED)
