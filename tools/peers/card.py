"""Runs the checks of a device, and times whole steps on it beside PyTorch. `make card-programs` builds what it runs.

Compiling takes most of the time, so the checks and all of PyTorch's compilations run at once. The timings then take turns.
Whatever is not done within the limit is reported as such, and the status is then 1.
"""
import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

import steps

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "bin/card"
NAMES = [name for name in steps.CASES | steps.LARGE_CASES if "Step/" in name]
SECONDS_TO_MEASURE = 1.5
# The share of the limit that the checks and PyTorch's compilations may take.
SHARE_TO_PREPARE = 0.55


def left_until(deadline):
    return max(deadline - time.monotonic(), 0.01)


def run_program(package, arguments, environment, deadline):
    """Returns whether the package's test program succeeded, and what it printed."""
    command = [PROGRAMS / f"{Path(package).name}.test", *arguments]
    try:
        done = subprocess.run(command, cwd=ROOT / package, env=os.environ | environment, timeout=left_until(deadline),
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    except subprocess.TimeoutExpired:
        return False, "out of time"
    return done.returncode == 0, done.stdout


def parts_of_the_suite():
    """The suite compiles hundreds of programs, each in about a second. So its parts run side by side."""
    groups = [r"^ops\.[A-F]", r"^ops\.[G-Q]", r"^ops\.[R-Z]"]
    for dtype in ("float32", "float64"):
        suite = f"TestTheSuite/{dtype}"
        for group in groups:
            yield [f"-test.run={suite}/{group}"]
        yield [f"-test.run={suite}", f"-test.skip={suite}/({'|'.join(groups)})"]
    yield ["-test.skip=TestTheSuite"]


def check(options, deadline):
    """The checks of make test-xla. Returns whether all passed."""
    environment = {"SPHAERA_DEVICE": options.device, "SPHAERA_DEVICES": str(options.devices)}
    jobs = [("internal/backend/xla", part) for part in parts_of_the_suite()]
    jobs += [(package, ["-test.run=Device"]) for package in ("train/models", "cmd/sphaera")]
    with ThreadPoolExecutor(len(jobs)) as pool:
        results = list(pool.map(lambda job: run_program(*job, environment, deadline), jobs))
    for (package, arguments), (passed, output) in zip(jobs, results):
        print(package, *arguments, "passed" if passed else f"FAILED\n{output}", flush=True)
    return all(passed for passed, _ in results)


def time_sphaera(name, device, deadline):
    """Returns the milliseconds of a step and the seconds until the first was done, or None after saying why not."""
    pattern = "/".join(f"^{part}$" for part in name.split("/"))
    arguments = ["-test.run=^$", f"-test.bench={pattern}", f"-test.benchtime={SECONDS_TO_MEASURE}s"]
    passed, output = run_program("train", arguments, {"SPHAERA_DEVICE": device}, deadline)
    found = re.search(r"([\d.]+) ns/op\s+([\d.]+) s-to-first-step", output)
    if not passed or not found:
        print(f"Sphaera, {name}: {output}", file=sys.stderr)
        return None
    return float(found[1]) / 1e6, float(found[2])


def serve_pytorch(name, modes, device, parent):
    """Warms a step up in each mode, and then times them when it is asked to."""
    # Sphaera's products are in full float32. PyTorch's convolutions would be rounded to TF32.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True

    def seconds_each(step, count):
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.get_device_module(device).synchronize()
        return (time.perf_counter() - start) / count

    def warmed(mode):
        try:
            step = steps.stepper(name, mode, device)
            seconds_each(step, 3)
            return step
        except RuntimeError:
            traceback.print_exc()
            return None

    def milliseconds(step):
        count = max(round(SECONDS_TO_MEASURE / seconds_each(step, 2)), 3)
        return 1e3 * seconds_each(step, count)

    ready = [warmed(mode) for mode in modes]
    parent.send("ready")
    parent.recv()
    parent.send([step and milliseconds(step) for step in ready])


class PyTorch:
    """One case in all its modes, which share what is compiled. It has its own process, which prints any failure."""

    def __init__(self, name, modes, device):
        context = multiprocessing.get_context("spawn")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve_pytorch, args=(name, modes, device, other_end))
        self.process.start()
        other_end.close()

    def answer(self, deadline):
        try:
            return self.pipe.recv() if self.pipe.poll(left_until(deadline)) else None
        except EOFError:
            return None

    def wait_until_ready(self, deadline):
        if self.answer(deadline) is None:
            self.stop()

    def milliseconds(self, deadline):
        if not self.process.is_alive():
            return None
        self.pipe.send("go")
        result = self.answer(deadline)
        self.stop()
        return result

    def stop(self):
        self.process.kill()
        self.process.join()


def row(*cells):
    shown = (f"{cell:.4g}" if isinstance(cell, float) else cell or "not measured" for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def time_steps(peers, modes, device, deadline):
    """Prints the table. Returns whether it is whole."""
    heading = ["Milliseconds", *(f"PyTorch, {mode}" for mode in modes), "Sphaera", "Ratio", "Seconds to the first step"]
    print()
    row(*heading)
    row(*["---"] * len(heading))
    whole = True
    for name, peer in peers.items():
        theirs = peer.milliseconds(deadline) or [None] * len(modes)
        ours, to_first_step = time_sphaera(name, device, deadline) or (None, None)
        ratio = f"{min(filter(None, theirs)) / ours:.2f}×" if ours and any(theirs) else None
        row(name.removeprefix("Benchmark"), *theirs, ours, ratio, to_first_step)
        whole = whole and all([*theirs, ours])
    return whole


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="Sphaera's device: a name, or a plugin's path")
    parser.add_argument("--devices", type=int, default=1, help="how many of them the checks use")
    parser.add_argument("--torch-device", default="cuda", help="PyTorch's name for the same device")
    parser.add_argument("--modes", nargs="+", default=["eager", "compiled", "graphed"], choices=["eager", "compiled", "graphed"],
                        help="PyTorch's modes. graphed is the compiled step, with its update, as one CUDA graph")
    parser.add_argument("--only", default="", help="time only the steps whose names match this expression")
    parser.add_argument("--no-checks", action="store_true", help="only time the steps")
    parser.add_argument("--limit", type=float, default=540, help="seconds for the whole run")
    options = parser.parse_args()
    if not (PROGRAMS / "train.test").exists():
        parser.error(f"{PROGRAMS} lacks the programs: run make card-programs")
    return options


def main():
    options, start = parse_options(), time.monotonic()
    prepared_by, done_by = start + SHARE_TO_PREPARE * options.limit, start + options.limit
    print(f"PyTorch {torch.__version__} on {options.torch_device}, Sphaera on {options.device}", flush=True)
    peers = {name: PyTorch(name, options.modes, options.torch_device) for name in NAMES if re.search(options.only, name)}
    try:
        passed = options.no_checks or check(options, prepared_by)
        for peer in peers.values():
            peer.wait_until_ready(prepared_by)
        whole = time_steps(peers, options.modes, options.device, done_by)
    finally:
        for peer in peers.values():
            peer.stop()
    return 0 if passed and whole else 1


if __name__ == "__main__":
    sys.exit(main())
