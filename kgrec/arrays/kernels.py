"""How inner loops are compiled, and their working memory.

Each is plain Python that Numba compiles on first use. Loading Numba takes longer than one small query takes
uncompiled, so a process that answers once can do without. The results agree to float32's precision.

A lone query runs each line once, with the processor's caches cold, so what it pays for is variety: a kernel costs
less than two different NumPy calls do. Kernels fill arrays that they are given, as returning one costs as much again.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

LOADING_SECONDS = 0.5  # about what Numba takes to load compiled code
MAX_INTERPRETED_ROWS = 2000
BAND = 20  # floats that differ only in these last bits, by an eighth at most, share a band of a histogram

_interpret_until = 0.0
_scratch = threading.local()


@contextmanager
def sparing_compilation(seconds: float = LOADING_SECONDS) -> Iterator[None]:
    """Run small calls uncompiled, until that has taken as long as loading the compiled code would have."""
    global _interpret_until
    _interpret_until = time.monotonic() + seconds
    try:
        yield
    finally:
        _interpret_until = 0.0


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = None

    @wraps(function)
    def call(*arrays: Any) -> Any:
        nonlocal compiled
        if _interpret_until and time.monotonic() < _interpret_until and len(arrays[0]) < MAX_INTERPRETED_ROWS:
            # A memoryview gives Python numbers, several times faster than an array does.
            return function(*(a.data if isinstance(a, ndarray) else a for a in arrays))
        if compiled is None:
            import numba

            # Letting a dense sum change its order is what allows vector instructions.
            reordering = {"reassoc", "contract"} if function.__name__.startswith("dense") else False
            compiled = numba.njit(function, cache=True, nogil=True, fastmath=reordering, error_model="numpy")
        return compiled(*arrays)

    return call


class Scratch(NamedTuple):
    zeros: ndarray  # an accumulator, which kernels leave all zero
    used: ndarray  # room to list its cells in use
    floats: ndarray  # and their values,
    bits: ndarray  # which these are the bits of
    bands: ndarray  # a histogram of those, left all zero
    soiled: ndarray  # an accumulator that holds anything


def scratch(width: int) -> Scratch:
    """This thread's. Reusing it keeps a query's cost independent of the size of the catalogue."""
    arrays = getattr(_scratch, "arrays", None)
    if arrays is None or len(arrays.zeros) <= width:
        size = 2 * width + 1
        used, floats, bands = np.empty(size, np.int32), np.empty(size, np.float32), np.zeros(2**31 >> BAND, np.int32)
        zeros, soiled = np.zeros((2, size), np.float32)
        arrays = _scratch.arrays = Scratch(zeros, used, floats, floats.view(np.int32), bands, soiled)
    return arrays
