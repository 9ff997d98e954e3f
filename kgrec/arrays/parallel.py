"""Running blocks of array work on all cores. The kernels and NumPy release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from numpy import ndarray

from kgrec.arrays.rows import Rows, blocks

Block = TypeVar("Block")
Result = TypeVar("Result")


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit) if limit.isdigit() else 8))


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS sums in another order on other numbers of threads, which would change what training learns."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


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
