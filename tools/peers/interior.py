"""Writes ducc0's values on the grid without poles, its F2: python interior.py DIR."""
import sys
from pathlib import Path

import ducc0
import numpy as np

NLAT, NLON, LMAX = 17, 36, 17
rng = np.random.default_rng(1)
packed = tuple(zip(*[(l, m) for m in range(LMAX) for l in range(m, LMAX)]))


def random_coeffs(spin):
    coeffs = np.tril(rng.normal(size=(LMAX, LMAX)) + 1j * rng.normal(size=(LMAX, LMAX)))
    coeffs[:, 0] = coeffs[:, 0].real
    coeffs[:spin] = 0
    return coeffs


def synthesis(sets, spin):
    alm = np.array([coeffs[packed] for coeffs in sets])
    return ducc0.sht.synthesis_2d(alm=alm, spin=spin, lmax=LMAX - 1, geometry="F2", ntheta=NLAT, nphi=NLON)


arrays = {"coeffs": random_coeffs(0), "weights": ducc0.sht.get_gridweights("F2", NLAT)}
arrays["field"] = synthesis([arrays["coeffs"]], 0)[0]
for spin in 1, 2:
    arrays[f"coeffs{spin}"] = np.array([random_coeffs(spin), random_coeffs(spin)])
    arrays[f"maps{spin}"] = synthesis(arrays[f"coeffs{spin}"], spin)
np.savez_compressed(Path(sys.argv[1]) / "sht_equiangular_interior.npz", **arrays)
