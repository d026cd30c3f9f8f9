"""CPU time of two fits of 1,000 objects and their equating, against their dense algebra.

The floor is one Cholesky factorisation and inverse for each fit. The sandwich also needs the
factorisation of its meat, and two products. The jackknife's systems, one a judge, are solved
without factorising, and add nothing to its floor.
"""

import time

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits

from cjlink.evidence import read_judgements
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import btl_equate
from tests.workflows.equate.cases import judged, named

OBJECTS, COMMON, ROWS, REPEATS = 1000, 500, 20_000, 7


def least_time(work):
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def floors(random):
    matrix = np.asfortranarray(np.cov(random.normal(size=(OBJECTS, 2 * OBJECTS))))
    root = lapack.dpotrf(matrix)[0]
    inverse = least_time(lambda: lapack.dpotri(lapack.dpotrf(matrix)[0], overwrite_c=True))
    meat = least_time(lambda: lapack.dpstrf(matrix))
    products = least_time(lambda: blas.dsyrk(1.0, blas.dtrmm(1.0, root, matrix)))
    return 2 * inverse, 2 * (inverse + meat), 2 * (inverse + meat + products)


def measure(name, random, judges, floor, **options):
    truth = named(random.normal(size=2 * OBJECTS - COMMON))
    frames = [judged(random, side, ROWS, judges) for side in (truth[:OBJECTS], truth[-OBJECTS:])]
    evidence = [read_judgements(frame) for frame in frames]

    def work():
        assert btl_equate(*map(btl, evidence), independent=True, **options).inferential

    seconds = least_time(work)
    reading = least_time(lambda: [read_judgements(frame) for frame in frames])
    print(f"{name}: {seconds:.3f} s, {seconds / floor:.1f} × its factorisations", end="")
    print(f"; reading the rows takes {reading:.3f} s more")


if __name__ == "__main__":
    with threadpool_limits(1):
        generator = np.random.default_rng(1)
        inverses, factorisations, everything = floors(generator)
        print(f"Two inverses {inverses:.3f} s; with the meats' factorisations", end=" ")
        print(f"{factorisations:.3f} s; with the products {everything:.3f} s")
        measure("Sandwich", generator, 0, factorisations)
        measure("Jackknife, 20 judges a side", generator, 20, inverses, resampling="jackknife")
