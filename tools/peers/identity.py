"""Writes files whose times, levels and cells are easy to misread, and has xarray and cdo read what Sphaera makes of them.

    python tools/peers/identity.py write            dataset/testdata/identity.zip
    python tools/peers/identity.py check SPHAERA    also needs cdo

It needs numpy, pandas, xarray, netCDF4, cftime, eccodes and healpy. Most fields are one number everywhere,
so that a test can tell from the number which field it was given.
"""
import os
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import eccodes
import healpy
import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

ROOT = Path(__file__).resolve().parents[2]
LAT, LON = np.linspace(90, -90, 7), np.arange(12) * 30.0
GRID = {"lat": ("lat", LAT, {"units": "degrees_north"}), "lon": ("lon", LON, {"units": "degrees_east"})}
NEW_YEAR, HOUR = pd.Timestamp("2020-01-01"), pd.Timedelta(hours=1)
warnings.simplefilter("ignore")


def constant(numbers):
    return (np.asarray(numbers)[..., None, None] * np.ones((len(LAT), len(LON)))).astype("f4")


def message(value, start=0, sample="regular_ll_sfc_grib2", **keys):
    """The value may be a function of the true latitudes and longitudes, in radians. The start is in hours of 2020."""
    handle, moment = eccodes.codes_grib_new_from_samples(sample), NEW_YEAR + start * HOUR
    common = {
        "Ni": 12, "Nj": 7, "latitudeOfFirstGridPointInDegrees": 90, "latitudeOfLastGridPointInDegrees": -90,
        "longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 330,
        "iDirectionIncrementInDegrees": 30, "jDirectionIncrementInDegrees": 30,
        "dataDate": int(moment.strftime("%Y%m%d")), "dataTime": 100 * moment.hour, "bitsPerValue": 24,
    }
    for key, setting in (common | keys).items():
        eccodes.codes_set(handle, key, setting)
    eccodes.codes_set_values(handle, np.arange(84.0))
    if callable(value):
        value = value(*(np.radians(eccodes.codes_get_array(handle, key)) for key in ("latitudes", "longitudes")))
    eccodes.codes_set_values(handle, value * np.ones(84))
    return eccodes.codes_get_message(handle)


def save(name, messages):
    Path(name).write_bytes(b"".join(messages))


def forecast(start, lead, **keys):
    """Its value is the hour that it is valid for, plus a thousandth of the lead."""
    return message(start + lead + lead / 1000, start, shortName="2t", step=lead, **keys)


def rain(first, last, start=0, **keys):
    """Its value is the hours that it is summed over."""
    sums = {"productDefinitionTemplateNumber": 8, "parameterCategory": 1, "parameterNumber": 52, "typeOfStatisticalProcessing": 1}
    return message(last - first, start, **sums, stepRange=f"{first}-{last}", **keys)


def surface(which, kind, hundredths):
    return {f"typeOf{which}FixedSurface": kind, f"scaleFactorOf{which}FixedSurface": 2, f"scaledValueOf{which}FixedSurface": hundredths}


def write_grib_times():
    save("analyses.grib", [forecast(24 * day, 0) for day in range(20)])
    save("day5.grib", [forecast(24 * day, 120) for day in range(20)])
    save("one_run.grib", [forecast(0, 6 * step) for step in range(8)])
    for start in 0, 12, 24:
        save(f"run_{start}.grib", [forecast(start, lead) for lead in (0, 12, 24)])
    save("short_run.grib", [forecast(36, lead) for lead in (0, 12)])
    save("runs.grib", [forecast(start, lead) for start in (0, 12, 24) for lead in (0, 12, 24)])
    for lead in 3, 6, 9:
        save(f"step_{lead}.grib", [forecast(0, lead), rain(6 if lead > 6 else 0, lead)])
    save("lagged.grib", [forecast(24 * n, 24 * (10 - n), productDefinitionTemplateNumber=1, number=n) for n in range(4)])
    hourly = []
    for hour in range(7, 31):
        lead = (hour - 7) % 12 + 1
        hourly.append(message(hour, hour, "regular_ll_sfc_grib1", shortName="2t"))
        hourly.append(message(hour, hour - lead, "regular_ll_sfc_grib1", shortName="tp", stepType="accum", stepRange=f"{lead - 1}-{lead}"))
    save("reanalysis.grib", hourly)
    means = {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": 0}
    save("monthly.grib", [
        message(month, start, **means, stepRange=f"0-{hours}") for month, start, hours in [(1, 0, 744), (2, 744, 696), (3, 1440, 744)]
    ])


def write_grib_identities():
    save("buckets.grib", [rain(*ends) for ends in [(0, 3), (0, 6), (6, 9), (6, 12)]])
    save("totals.grib", [rain(0, last) for last in (6, 12, 18, 24, 30)])
    save("both.grib", [rain(*ends) for ends in [(0, 6), (0, 6), (6, 12), (0, 12), (12, 18), (0, 18)]])
    humidity = {"parameterCategory": 1, "parameterNumber": 1}
    save("layers.grib", [
        message(i + 1, **humidity, **surface("First", 104, top), **surface("Second", 104, bottom))
        for i, (top, bottom) in enumerate([(33, 100), (44, 100), (72, 94), (44, 72)])
    ])
    save("soil.grib", [message(top, **surface("First", 106, top), **surface("Second", 106, bottom)) for top, bottom in [(10, 40), (0, 10)]])
    clouds = {"sample": "regular_ll_sfc_grib1", "centre": 7, "table2Version": 2, "indicatorOfParameter": 71}
    save("clouds.grib", [message(kind, **clouds, indicatorOfTypeOfLevel=kind) for kind in (214, 224)])
    save("percentiles.grib", [message(p, productDefinitionTemplateNumber=6, percentileValue=p) for p in (10, 90)])
    for pascals in 150, 250, 50000:
        save(f"level_{pascals}.grib", [message(pascals, 6 * i, **surface("First", 100, 100 * pascals)) for i in range(12)])
    on_levels = {"sample": "regular_ll_pl_grib2"}
    save("unlike_levels.grib", [
        message(level, **on_levels, shortName=name, level=level) for name, levels in [("t", (500, 700, 850)), ("q", (700, 850))] for level in levels
    ])
    save("ragged.grib", [
        message(level + hour, hour, **on_levels, level=level) for hour in range(0, 72, 6) for level in (500, 850) if (hour, level) != (6, 850)
    ])
    # The wind of a turn about the axis through 0°N 0°E, and that of one about the grid's own pole.
    pole = {"latitudeOfSouthernPoleInDegrees": -40, "longitudeOfSouthernPoleInDegrees": 10, "sample": "rotated_ll_pl_grib2"}
    parts = {"u": lambda lat, lon: -np.sin(lat) * np.cos(lon), "v": lambda lat, lon: np.sin(lon)}
    save("earth_winds.grib", [message(part, **pole, uvRelativeToGrid=0, shortName=name) for name, part in parts.items()])
    parts = {"u": np.repeat(np.cos(np.radians(LAT)), len(LON)), "v": 0}
    save("grid_winds.grib", [message(part, **pole, uvRelativeToGrid=1, shortName=name) for name, part in parts.items()])


def write(name, data):
    data.to_netcdf(name, format="NETCDF3_CLASSIC")


def write_netcdf_times():
    edges = np.cumsum([0.0] + [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 2)
    counted = {"units": "days since 2000-01-01", "calendar": "noleap"}

    def months(times, bounded=True, part=slice(None), **attributes):
        data = xr.Dataset(
            {"v": (("time", "lat", "lon"), constant(np.arange(1, 25)), {"cell_methods": "time: mean"})},
            {"time": ("time", times, counted | attributes), **GRID},
        )
        if bounded:
            data.time.attrs["bounds"], data.lat.attrs["bounds"] = "time_bnds", "lat_bnds"
            data["time_bnds"] = ("time", "ends"), np.c_[edges[:-1], edges[1:]]
            data["lat_bnds"] = ("lat", "ends"), np.clip(np.c_[LAT + 15, LAT - 15], -90, 90)
        return data.isel(time=part)

    write("at_end.nc", months(edges[1:]))
    write("at_end_2000.nc", months(edges[1:], part=slice(12)))
    write("at_end_2001.nc", months(edges[1:], part=slice(12, None)))
    write("in_middle.nc", months((edges[1:] + edges[:-1]) / 2))
    write("at_start.nc", months(edges[:-1], bounded=False))
    write("in_months.nc", months(np.arange(24.0), bounded=False, units="months since 1-1-1", calendar="standard"))
    write("martian.nc", months(1990 + edges[:-1], bounded=False, calendar="mars"))

    starts, leads = pd.date_range(NEW_YEAR, periods=3, freq="12h"), np.array([0, 12, 24])
    values = constant(12 * np.arange(3)[:, None] + leads + leads / 1000)
    box = xr.Dataset({"2t": (("time", "step", "lat", "lon"), values, {"units": "K"})}, {"time": starts, "step": pd.to_timedelta(leads, "h"), **GRID})
    write("weatherbench.nc", box.rename(step="prediction_timedelta"))
    box.time.attrs["standard_name"], box.step.attrs["standard_name"] = "forecast_reference_time", "forecast_period"
    box = box.assign_coords(valid_time=(box.time + box.step).assign_attrs(standard_name="time"))
    write("cfgrib.nc", box)
    write("cfgrib_one_run.nc", box.isel(time=1))
    write("cfgrib_one_lead.nc", box.isel(step=2))
    days = pd.date_range(NEW_YEAR, periods=20)
    write("era5.nc", xr.Dataset(
        {"2t": (("valid_time", "pressure_level", "lat", "lon"), constant(24 * np.arange(20)[:, None]), {"units": "K"})},
        {"valid_time": ("valid_time", days, {"standard_name": "time"}), "pressure_level": ("pressure_level", [2.0], {"units": "hPa"}), **GRID},
    ))


def write_netcdf_identities():
    with netCDF4.Dataset("groups.nc", "w") as root:
        for number, group in enumerate([root, root.createGroup("second")]):
            for name, (_, angles, attributes) in GRID.items():
                group.createDimension(name, len(angles))
                group.createVariable(name, "f8", name).setncatts(attributes)
                group[name][:] = angles + 15 * number * (name == "lon")
            group.createVariable("v", "f4", ("lat", "lon"))[:] = constant(number + 1)
    hybrid = {"standard_name": "atmosphere_hybrid_sigma_pressure_coordinate", "positive": "down", "formula_terms": "a: a b: b p0: p0 ps: ps"}
    write("hybrid.nc", xr.Dataset({
        "ta": (("lev", "lat", "lon"), constant([1, 2])), "ps": (("lat", "lon"), constant(1e5)),
        "a": ("lev", [0.0, 0.25]), "b": ("lev", [1.0, 0.25]), "p0": ((), 1e5, {"units": "Pa"}),
    }, {"lev": ("lev", [1, 0.5], hybrid), **GRID}))
    write("empty_range.nc", xr.Dataset({"v": (("lat", "lon"), constant(15), {"valid_min": 1e20, "valid_max": -1e20})}, GRID))
    write("twelve_months.nc", xr.Dataset({"v": ("time", np.arange(12.0))}, {"time": pd.date_range(NEW_YEAR, periods=12, freq="MS")}))
    write("zonal_mean.nc", xr.Dataset({"v": ("lat", np.arange(48.0))}, {"lat": ("lat", np.linspace(-88, 88, 48), {"units": "degrees_north"})}))
    write("stations.nc", xr.Dataset({"v": ("station", np.arange(12.0))}))

    # These have sin(latitude).
    nested = healpy.pix2vec(2, np.arange(48), nest=True)[2]
    for name, attributes in [("nside", {"nside": 2, "nest": np.int8(1)}), ("level", {"level": 1, "indexing_scheme": "nested"})]:
        cells = ("cells", np.arange(48)[::-1], {"grid_name": "healpix", **attributes})
        write(f"nest_{name}.nc", xr.Dataset({"v": ("cells", nested[::-1])}, {"cell_ids": cells}))
    write("nest_global.nc", xr.Dataset({"v": ("pixel", nested)}, attrs={"ORDERING": "NESTED"}))
    k = np.arange(200)
    lat, lon = np.arcsin(1 - (2 * k + 1) / 200), 2.4 * k % (2 * np.pi)
    neighbours = ((k[:, None] + np.arange(3)) % 200).astype("i4")
    write("mpas.nc", xr.Dataset({
        "latCell": ("nCells", lat), "lonCell": ("nCells", lon), "v": ("nCells", np.sin(lat)), "cellsOnCell": (("nCells", "maxEdges"), neighbours),
    }))
    write("ugrid.nc", xr.Dataset({
        "mesh": ((), 0, {"cf_role": "mesh_topology", "face_node_connectivity": "corners"}), "corners": (("face", "three"), neighbours),
        "x": ("face", np.degrees(lon), {"units": "degrees_east"}), "y": ("face", np.degrees(lat), {"units": "degrees_north"}),
    }))


def stamps_in(path):
    cdo = subprocess.run(["cdo", "-s", "showtimestamp", path], capture_output=True, text=True)
    assert cdo.returncode == 0, cdo.stderr
    return cdo.stdout.split()


def check(sphaera):
    def run(*words):
        subprocess.run([sphaera, *words], check=True, capture_output=True)

    def expect(words, first_axis, valid=None):
        """Both readers must find these hours of 2020 on the first axis, and xarray the valid ones by their standard name."""
        Path("out.nc").unlink(missing_ok=True)
        run(*words.split(), "-o", "out.nc")
        stamps = stamps_in("out.nc")
        assert [(pd.Timestamp(stamp) - NEW_YEAR) / HOUR for stamp in stamps] == list(first_axis), (words, stamps)
        data = xr.load_dataset("out.nc", decode_timedelta=True)
        (times,) = [c for c in data.coords.values() if c.attrs.get("standard_name") == "time"]
        hours = (times.values - NEW_YEAR.to_datetime64()) / HOUR.to_timedelta64()
        np.testing.assert_array_equal(np.squeeze(hours), np.squeeze(first_axis if valid is None else valid), words)
        print("xarray and cdo agree on", words)
        return data

    days, six_hours, halves = 24 * np.arange(20), 6 * np.arange(8), 12 * np.arange(3)
    expect("regrid one_run.grib", six_hours)
    expect("regrid day5.grib", days + 120)
    expect("regrid lagged.grib", [240])
    expect("regrid reanalysis.grib", np.arange(7, 31))
    expect("regrid step_9.grib --var 2t", [9])
    expect("regrid cfgrib_one_run.nc", halves + 12)
    expect("regrid runs.grib", halves, halves[:, None] + halves)
    small = "--task forecast --bandlimit 3 --epochs 1 --width 4 --depth 1".split()
    run("train", "analyses.grib", *small, "--out", "daily")
    expect("predict daily day5.grib", days + 144)
    expect("predict daily one_run.grib", six_hours + 24)
    expect("predict daily step_9.grib", [33])
    expect("predict daily step_9.grib --steps 2", [9], [33, 57])
    expect("predict daily analyses.grib --steps 3", days, days[:, None] + [24, 48, 72])
    os.rename("out.nc", "three.nc")
    expect("predict daily three.nc", days, days[:, None] + [48, 72, 96])
    expect("regrid three.nc --select lead=48", days + 48)
    run("train", "era5.nc", *small, "--out", "era5")
    assert expect("predict era5 era5.nc", days + 24).pressure_level == 2
    assert expect("predict era5 era5.nc --steps 3", days, days[:, None] + [24, 48, 72]).pressure_level == 2

    run("regrid", "at_end.nc", "-o", "bounds.nc")
    ours, theirs = xr.load_dataset("bounds.nc"), xr.load_dataset("at_end.nc")
    for name in "time", "time_bnds", "lat_bnds":
        np.testing.assert_array_equal(ours[name], theirs[name])
    run("regrid", "hybrid.nc", "-o", "levels.nc")
    ours, theirs = xr.load_dataset("levels.nc"), xr.load_dataset("hybrid.nc")
    assert ours.lev.formula_terms == theirs.lev.formula_terms and all(np.array_equal(ours[name], theirs[name]) for name in theirs)
    assert "ta" in subprocess.run(["cdo", "-s", "showname", "levels.nc"], capture_output=True, text=True).stdout.split()
    run("regrid", "in_months.nc", "-o", "months.nc")
    assert [time.month for time in xr.load_dataset("months.nc").time.values] == 2 * list(range(1, 13))
    run("simulate", "--members", "2", "--steps", "2", "--bandlimit", "4", "-o", "flows.nc")
    stamps = stamps_in("flows.nc")
    assert stamps == [f"2000-01-01T0{hour}:00:00" for hour in range(3)], stamps
    print("xarray reads the bounds, the hybrid levels and the months, and cdo the simulated times.")


if __name__ == "__main__":
    program = [Path(path).resolve() for path in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in write_grib_times, write_grib_identities, write_netcdf_times, write_netcdf_identities:
            part()
        if sys.argv[1] == "check":
            check(*program)
        else:
            with zipfile.ZipFile(ROOT / "dataset/testdata/identity.zip", "w") as archive:
                for path in sorted(Path().iterdir()):
                    archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED)
