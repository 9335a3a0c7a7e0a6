"""LAPACK's outputs, by way of SciPy, for gpu-solver/tests/solver/scipy.rs.

The arguments are a routine and a shape. The input is a matrix by columns, and each line of the
output is one result by columns.
"""

import sys

import numpy as np
from scipy.linalg import lapack


def main() -> None:
    routine, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    a = np.array(sys.stdin.read().split(), np.float64).reshape(columns, rows).T
    if routine == "geqrf":
        packed, tau = lapack.dgeqrf(a)[:2]
        results = [packed, tau, lapack.dorgqr(packed[:, : tau.size], tau)[0]]
    elif routine == "getrf":
        packed, pivots = lapack.dgetrf(a)[:2]
        results = [packed, pivots + 1]
    elif routine == "potrf":
        results = [lapack.dpotrf(a, lower=lower, clean=0)[0] for lower in (1, 0)]
    elif routine == "syevd":
        results = [lapack.dsyevd(a)[0]]
    elif routine == "gesvd":
        results = [lapack.dgesvd(a, compute_uv=0)[1]]
    else:
        sys.exit(f"there is no routine {routine}")
    for result in results:
        print(*result.ravel("F").tolist())


if __name__ == "__main__":
    main()
