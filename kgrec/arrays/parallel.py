"""Running blocks of array work on all cores. The kernels and NumPy release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows, blocks

Block = TypeVar("Block")
Result = TypeVar("Result")

BLAS_THREADS_FROM = 2**19  # multiplications: OpenBLAS gives each thread at least half as many

_blas_limits: list[Any] = []  # one entry for each holder; the limit is the whole process's
_blas_lock = Lock()


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit) if limit.isdigit() else 8))


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS sums in another order on other numbers of threads, which would change what training learns."""
    with _blas_lock:
        outermost = not _blas_limits
        _blas_limits.append(_blas().limit(limits=1, user_api="blas") if outermost else _blas_limits[0])
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which has to be loaded to be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_parallel(work: Callable[[Block], Result], tasks: Iterable[Block], lookahead: int = 1) -> Iterator[Result]:
    """`map`, with only a few more tasks in flight than there are threads."""
    tasks = list(tasks)
    if len(tasks) == 1:
        yield work(tasks[0])
        return
    threads = thread_count()
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) >= threads + lookahead:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def by_blocks(count: int, work: Callable[[ndarray], Rows], size: int = 500) -> Rows:
    """A matrix whose rows `work` makes, a block of row numbers at a time."""
    return Rows.stacked(list(in_parallel(work, blocks(count, size))))


def small_product(left: ndarray, right: ndarray) -> ndarray:
    """`left @ right`, in blocks too small for BLAS to share among threads.

    Waking its threads takes longer than a query's products do, and far longer on a busy machine.
    """
    size = max(2, BLAS_THREADS_FROM // (right.size + 1))
    if len(left) <= size:
        return left @ right
    product, whole = np.empty((len(left), right.shape[1]), np.float32), len(left) // size * size
    np.matmul(left[:whole].reshape(-1, size, len(right)), right, out=product[:whole].reshape(-1, size, right.shape[1]))
    product[whole - 1 :] = left[whole - 1 :] @ right  # never a single row, which BLAS would sum in another order
    return product
