"""SciPy's least-squares solutions on unit columns, for tests/suite/linalg/ill_conditioned.rs.

The argument is a NumPy type. Each line of the input is a number of rows and then `[a b]` by rows,
and each line of the output is a solution.
"""

import sys

import numpy as np
from scipy.linalg import lstsq


def main() -> None:
    dtype = np.dtype(sys.argv[1])
    for line in sys.stdin.readlines():
        rows, *elements = line.split()
        table = np.array(elements, np.float64).reshape(int(rows), -1)
        a, b = table[:, :-1], table[:, -1]
        lengths = np.linalg.norm(a, axis=0)
        scaled = lstsq((a / lengths).astype(dtype), b.astype(dtype))[0]
        print(*(scaled / lengths).astype(dtype).tolist())


if __name__ == "__main__":
    main()
