"""NumPy's arrays, fused by themselves, and vector search, on NVIDIA GPUs or a tuned CPU path.

    import gpu_accel as np

It is also a namespace of the array API standard.
"""

import importlib
from typing import TYPE_CHECKING, Any

# The element types, and what has nothing to do with an array's memory, are NumPy's own.
from numpy import (
    False_,
    True_,
    bool,
    bool_,
    byte,
    cdouble,
    complex64,
    complex128,
    complexfloating,
    csingle,
    double,
    dtype,
    e,
    euler_gamma,
    exceptions,
    float16,
    float32,
    float64,
    floating,
    generic,
    get_printoptions,
    geterr,
    half,
    index_exp,
    inexact,
    inf,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    integer,
    intp,
    issubdtype,
    iterable,
    longlong,
    nan,
    ndindex,
    newaxis,
    number,
    pi,
    printoptions,
    promote_types,
    s_,
    set_printoptions,
    short,
    signedinteger,
    single,
    ubyte,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulonglong,
    unsignedinteger,
    ushort,
)  # fmt: skip

from . import _config, _methods, _missing, fft, lib, linalg
from ._bits import *
from ._config import *
from ._conversion import *
from ._core import Device as Device
from ._core import __version__ as __version__
from ._core import ndarray as ndarray
from ._creation import *
from ._dtypes import *
from ._dtypes import NamespaceInfo as __array_namespace_info__
from ._elementwise import *
from ._error_state import *
from ._exchange import *
from ._files import *
from ._grids import *
from ._histograms import *
from ._joining import *
from ._polynomials import *
from ._products import *
from ._reductions import *
from ._search import *
from ._selection import *
from ._shapes import *
from ._signal import *
from ._sorting import *
from ._statistics import *
from ._ufunc import ufunc as ufunc
from ._vectorize import *

__array_api_version__ = "2025.12"

_config.apply()
_methods.attach()

if TYPE_CHECKING:
    from . import dask, random, sklearn, testing, typing
else:

    def __getattr__(name):
        # These are seldom used, or take longer to import than all the rest.
        if name in ("dask", "random", "sklearn", "testing", "typing"):
            return importlib.import_module(f"{__name__}.{name}")
        return _missing.explain_missing(__name__)(name)
