"""Times Sphaera beside its peers, and prints the tables of docs/performance.md: python ratios.py [SUBSTRING].

The sides take turns for several rounds, so that a change in the machine's load meets them alike. Each figure is the median.
"""
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

try:
    import timings
except ImportError as missing:
    sys.exit(f"{missing}: the peers need ducc0, PyTorch and NumPy. See docs/performance.md.")

ROUNDS = int(os.environ.get("ROUNDS", 5))
MODES = ["eager", "compiled"]
ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"RoundTrip": "sphere", "Spin": "sphere", "Rotate": "sphere", "Longitudes": "sphere", "MHA": "attention", "SMHA": "attention", "Algebra": "graph",
            "LocalConvolution": "graph", "Neighbourhood": "attention", "Rotational": "attention", "Step": "train",
            "Product": "internal/simd/linalg", "Peak": "internal/simd/linalg"}
VARIANTS = {"Sphaera": {}, "one thread": {"GOMAXPROCS": "1"}, "AVX2": {"SPHAERA_KERNELS": "avx2"}}
PROCESSOR = Path("/proc/cpuinfo").read_text()
if "avx512f" not in PROCESSOR:
    del VARIANTS["AVX2"]
programs = tempfile.TemporaryDirectory()


def go(name, environment, unit="ns/op", seconds=0.4):
    package = PACKAGES[name.split("/")[0].removeprefix("Benchmark")]
    program = Path(programs.name, Path(package).name)
    if not program.exists():
        subprocess.run(["go", "test", "-c", "-o", program, f"./{package}"], cwd=ROOT, check=True)
    pattern = "/".join(f"^{part}$" for part in name.split("/"))
    output = subprocess.run([program, "-test.run=^$", f"-test.bench={pattern}", f"-test.benchtime={seconds}s"],
                            env=os.environ | environment, capture_output=True, text=True, check=True).stdout
    return float(re.search(rf"([\d.]+) {unit}", output)[1])


def medians(measures):
    results = defaultdict(list)
    for _ in range(ROUNDS):
        for key, measure in measures.items():
            results[key].append(measure())
    return {key: statistics.median(values) for key, values in results.items()}


def row(*cells):
    print("|", " | ".join(f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def commands(wanted):
    """The cases of commands.py, which takes the best of three runs itself."""
    if wanted not in "commands":
        return
    program = Path(programs.name, "sphaera")
    subprocess.run(["go", "build", "-o", program, "./cmd/sphaera"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        script = [sys.executable, "-B", Path(__file__).with_name("commands.py"), program, folder]
        seconds = json.loads(subprocess.run(script, stdout=subprocess.PIPE, text=True, check=True).stdout)
    heading("Seconds", "Peer", "Sphaera", "Ratio")
    for name, sides in seconds.items():
        row(name, sides["peer"], sides["ours"], f"{sides['peer'] / sides['ours']:.1f}×")


def cases(wanted):
    heading("Milliseconds", "PyTorch", "ducc0", "Sphaera", "Ratio", "Gain from threads", *["AVX2"] * ("AVX2" in VARIANTS))
    for name, (make, case) in timings.CASES.items():
        if wanted in name:
            peers = {peer: lambda run=run: timings.median_ms(run, 0.4) for peer, run in make(*case).items()}
            ms = medians(peers | {key: lambda e=e: go(name, e) / 1e6 for key, e in VARIANTS.items()})
            row(name.removeprefix("Benchmark"), ms.get("pytorch", ""), ms.get("ducc0", ""), ms["Sphaera"],
                f"{min(ms[peer] for peer in peers) / ms['Sphaera']:.1f}×", f"{ms['one thread'] / ms['Sphaera']:.2f}×",
                *[ms[key] for key in ["AVX2"] if key in ms])


def steps(wanted):
    """The cases of steps.py. PyTorch gets a fresh process each time, in each of its modes."""
    def pytorch(*arguments):
        command = [sys.executable, "-B", Path(__file__).with_name("steps.py"), *arguments]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

    def sphaera(name):
        return go(name, {}, seconds=1.5) / 1e6  # as long as steps.py measures

    heading("Milliseconds", "PyTorch", "PyTorch, compiled", "Sphaera", "Ratio")
    for name in pytorch():
        needs_harmonics = re.search("sfno|LocalConvolution|Neighbourhood", name)
        if wanted not in name:
            continue
        if needs_harmonics and not importlib.util.find_spec("torch_harmonics"):
            row(name.removeprefix("Benchmark"), "torch-harmonics is not installed", "", sphaera(name), "")
            continue
        modes = {mode: lambda mode=mode: pytorch(name, mode)["milliseconds"] for mode in MODES}
        ms = medians(modes | {"Sphaera": lambda: sphaera(name)})
        row(name.removeprefix("Benchmark"), *ms.values(), f"{min(ms[mode] for mode in MODES) / ms['Sphaera']:.1f}×")
        if "transformer" in name and "avx512_bf16" in PROCESSOR:
            ours = name.replace("transformer", "transformer-bfloat16")
            ms = medians({"PyTorch": lambda: pytorch(name, "bfloat16")["milliseconds"], "Sphaera": lambda: sphaera(ours)})
            row(ours.removeprefix("Benchmark"), "", *ms.values(), f"{ms['PyTorch'] / ms['Sphaera']:.1f}×")


def products():
    heading("GFLOP/s, float32", "Peak", "Product of size 1024", "Share")
    for key in VARIANTS:
        rate = medians({n: lambda n=n: go(n, VARIANTS[key], "GFLOP/s") for n in ["BenchmarkPeak", "BenchmarkProduct/float32/n=1024"]})
        peak, product = rate.values()
        row(key, peak, product, f"{product / peak:.0%}")


def longitudes():
    lengths = [128, 144, 256, 360, 1024, 1440, 127, 1021, 8191]
    heading("Longitudes", *lengths)
    row("ns for each point", *medians({n: lambda n=n: go(f"BenchmarkLongitudes/nlon={n}", {}, "ns/point") for n in lengths}).values())


print(f"{timings.THREADS} threads, PyTorch {timings.torch.__version__}, ducc0 {timings.ducc0.__version__}")
for table in (commands, cases, steps):
    table(sys.argv[1] if len(sys.argv) > 1 else "")
if len(sys.argv) == 1:
    products()
    longitudes()
