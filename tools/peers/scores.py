"""Checks every score of `sphaera score` against a few lines of xarray, on simulated files.

    python tools/peers/scores.py SPHAERA

It prints the largest difference of each kind, and fails if one is beyond its bound. It needs numpy, xarray, netCDF4,
zarr and ducc0.
"""
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import ducc0
import numpy as np
import xarray as xr

warnings.simplefilter("ignore")
RANDOM = np.random.default_rng(0)
RINGS, MEMBERS, MEMORY, SPACE = 12, 5, 0.8, ["latitude", "longitude"]
SINES, RING_WEIGHTS = np.polynomial.legendre.leggauss(RINGS)
# The files run from the south and from the date line, which is not Sphaera's own order.
GRID = {
    "latitude": ("latitude", np.degrees(np.arcsin(SINES)), {"units": "degrees_north"}),
    "longitude": ("longitude", np.arange(-180.0, 180, 15), {"units": "degrees_east"}),
}
AREA = xr.DataArray(np.outer(RING_WEIGHTS, np.ones(24)), GRID, SPACE)
REGIONS = {
    "global": AREA,
    "-20..50,150..-120": AREA * ((AREA.latitude >= -20) & (AREA.latitude <= 50) & ((AREA.longitude - 150) % 360 <= 90)),
}
EXACT = 1e-9
worst = {}


def note(name, ours, theirs, bound=EXACT):
    difference = float(np.max(np.abs(np.asarray(ours) - np.asarray(theirs))))
    before = worst.get(name, (0.0, bound))[0]
    worst[name] = (difference if np.isnan(difference) else max(before, difference), bound)


def simulate():
    """Returns a truth with a season, a daily cycle and a mask that moves, its true climatology, and an ensemble."""
    times = xr.date_range("2018-01-01", "2021-01-20", freq="6h")
    day = xr.DataArray(np.arange(1, 367), dims="dayofyear", coords={"dayofyear": np.arange(1, 367)})
    hour = xr.DataArray([0, 6, 12, 18], dims="hour", coords={"hour": [0, 6, 12, 18]})
    level = xr.DataArray([500, 850], dims="level", coords={"level": ("level", [500, 850], {"units": "hPa"})})
    season = 6 * np.sin(np.radians(AREA.latitude)) * np.cos(2 * np.pi * day / 365.25)
    climate = (level / 3 + season + 2 * np.cos(np.radians(AREA.longitude + 15 * hour))).assign_attrs(units="K")
    weather = RANDOM.normal(size=(len(times), 2, RINGS, 24))
    for i in range(1, len(times)):
        weather[i] = MEMORY * weather[i - 1] + np.sqrt(1 - MEMORY**2) * weather[i]
    weather = xr.DataArray(weather, {"time": times, "level": level, **GRID}, ["time", "level", *SPACE])
    truth = (weather + at(climate, weather.time)).drop_vars(["dayofyear", "hour"])
    truth = truth.where((truth.level == 500) | truth.copy(data=RANDOM.random(truth.shape) > 0.1))

    starts = truth.time.sel(time=slice("2020-12-20", "2021-01-15"))[::2]
    leads = np.array([6, 12, 48], "timedelta64[h]").astype("timedelta64[ns]")
    leads = xr.DataArray(leads, {"prediction_timedelta": leads}, "prediction_timedelta")
    valid = starts + leads
    seen = 0.6 * weather.sel(time=valid).drop_vars("time").assign_coords(time=starts) + at(climate, valid)
    noise = xr.DataArray(RANDOM.normal(size=(MEMBERS, *seen.shape)), dims=["number", *seen.dims])
    members = (seen + 0.1 + 0.4 * noise).drop_vars(["dayofyear", "hour"]).assign_coords(number=np.arange(MEMBERS))
    # Rounding makes ties.
    return truth.round(1).assign_attrs(units="K"), climate, members.round(1).assign_attrs(units="kelvin")


def at(climate, times):
    return climate.sel(dayofyear=times.dt.dayofyear, hour=times.dt.hour)


def expected(truth, climate, members, area):
    """Returns each model's scores by level and lead."""
    valid = members.time + members.prediction_timedelta
    observed = truth.rename(time="valid").sel(valid=valid)
    start, normal = truth.sel(time=members.time), at(climate, valid)
    weights = area * (observed.notnull() & start.notnull())

    def mean(x):
        return x.weighted(weights).mean(SPACE)

    scores = {}
    for model, forecast in {
        "forecast": members.mean("number"),
        "persistence": start,
        "climatology": normal,
        "anomaly persistence": normal + start - at(climate, members.time),
    }.items():
        f, o = forecast - normal, observed - normal
        scores[model] = {
            "rmse": np.sqrt(mean((f - o) ** 2).mean("time")),
            "bias": mean(f - o).mean("time"),
            "acc": (mean(f * o) / np.sqrt(mean(f * f) * mean(o * o))).mean("time"),
            "crps": mean(abs(f - o)).mean("time"),
        }
    del scores["climatology"]["acc"], scores["climatology"]["crps"]
    own = scores["forecast"]
    apart = abs(members - members.rename(number="other")).sum(["number", "other"]) / (MEMBERS * (MEMBERS - 1))
    own["crps"] = mean(abs(members - observed).mean("number") - apart / 2).mean("time")
    own["spread"] = np.sqrt(mean(members.var("number", ddof=1)).mean("time"))
    own["spread_error"] = np.sqrt((MEMBERS + 1) / MEMBERS) * own["spread"] / own["rmse"]
    below, tied = (members < observed).sum("number"), (members == observed).sum("number")
    rank = xr.DataArray(np.arange(MEMBERS + 1), dims="rank")
    own["rank_histogram"] = mean(((rank >= below) & (rank <= below + tied)) / (tied + 1)).mean("time")
    return scores


def place(row):
    return {"level": int(row["level"]), "prediction_timedelta": np.timedelta64(6 * row["lead"], "h")}


def power(fields):
    """Returns the mean spectrum of some fields, whose rings run from the south."""
    spectra = []
    for field in fields.transpose(..., *SPACE).values.reshape(-1, 1, RINGS, 24):
        alm = ducc0.sht.analysis_2d(map=field[:, ::-1].copy(), spin=0, lmax=RINGS - 1, geometry="GL")[0]
        order, degree = np.triu_indices(RINGS)
        spectra.append(np.bincount(degree, np.where(order > 0, 2, 1) * abs(alm) ** 2) / (2 * np.arange(RINGS) + 1))
    return np.mean(spectra, axis=0)


def check_supplied(result, truth, climate, members):
    scores = {region: expected(truth, climate, members, area) for region, area in REGIONS.items()}
    assert len(result["results"]) == 2 * 2 * 3 * 6, len(result["results"])
    for row in result["results"]:
        assert row["forecasts"] == members.time.size
        for name, values in scores[row["region"]].get(row["model"], {}).items():
            note(name, row[name], values.sel(place(row)))
    for verdict in result["summary"]:
        for margin in verdict["leads"]:
            same = {"level": verdict["level"], "region": verdict["region"], "lead": margin["lead"]}
            own, *others = [row[verdict["score"]] for row in result["results"] if same.items() <= row.items()]
            note("gain", margin["gain"], 1 - own / min(others))
    valid = members.time + members.prediction_timedelta
    normal, observed = at(climate, valid), truth.rename(time="valid").sel(valid=valid)
    for row in result["spectra"]:
        if row["level"] == "500":
            note("spectrum", row["forecast"], power((members.isel(number=slice(4)) - normal).sel(place(row))))
            note("spectrum", row["truth"], power((observed - normal).sel(place(row))))


def sliding_window(past):
    """WeatherBench 2's climatology: for each hour, a mean over 61 days with weights that fall linearly to 0."""
    day = xr.DataArray(np.arange(1, 367), dims="day", coords={"day": np.arange(1, 367)})
    by_hour = []
    for hour, own in past.groupby("time.hour"):
        distance = abs((own.time.dt.dayofyear - day + 183) % 366 - 183)
        by_hour.append(own.weighted((1 - distance / 30).clip(min=0)).mean("time").expand_dims(hour=[hour]))
    return xr.concat(by_hour, "hour").rename(day="dayofyear")


def check_fitted(result, truth, climate, members):
    """What is fitted cannot agree to rounding. It is held to the window, and to the best that the process allows."""
    past = truth.sel(time=truth.time < members.time[0].values)
    window = expected(truth, sliding_window(past), members, AREA)
    true = expected(truth, climate, members, AREA)
    for row in result["results"]:
        if row["model"] == "climatology":
            windowed = window["climatology"]["rmse"].sel(place(row))
            note("fitted climatology's rmse, against the window", row["rmse"], windowed, 0.03)
            gaussian = true["climatology"]["rmse"].sel(place(row)) / np.sqrt(np.pi)
            note("fitted climatology's crps, against a Gaussian", row["crps"], gaussian, 0.02)
        if row["model"] in ("damped persistence", "linear"):
            best = np.sqrt(1 - MEMORY ** (2 * row["lead"]))
            note(f"{row['model']}'s rmse, against the process", row["rmse"], best, 0.03)


def main(sphaera):
    def score(*arguments):
        command = [sphaera, "score", "--json", *map(str, arguments)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    truth, climate, members = simulate()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        halves = [folder / "early.nc", folder / "late.nc"]
        truth[:2000].to_dataset(name="t").to_netcdf(halves[0])
        truth[2000:].to_dataset(name="t").to_netcdf(halves[1])
        climate.transpose("hour", "dayofyear", "level", *SPACE).to_dataset(name="t").to_zarr(folder / "climate.zarr")
        members.transpose("time", "number", "prediction_timedelta", "level", "longitude", "latitude").to_dataset(
            name="t").to_zarr(folder / "members.zarr")
        members.rename(prediction_timedelta="lead", number="member").transpose(
            "member", "level", "lead", "time", *SPACE).to_dataset(name="t").to_netcdf(folder / "members.nc")
        regions = [f"--region={region}" for region in REGIONS]
        for forecasts in "members.zarr", "members.nc":
            result = score(folder / forecasts, "--truth", *halves, "--climatology", folder / "climate.zarr", *regions)
            check_supplied(result, truth, climate, members)
        check_fitted(score(folder / "members.nc", "--truth", *halves), truth, climate, members)
    for name, (difference, bound) in worst.items():
        print(f"{name:50} {difference:9.2e}  {'' if difference <= bound else 'FAILS'}")
    return not all(difference <= bound for difference, bound in worst.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
