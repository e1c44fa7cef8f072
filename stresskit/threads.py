"""One thread for linear algebra: the matrices are small, and the numbers must not depend on the cores."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

_lock = Lock()
_blas_limits: list[Any] = []


@lru_cache(maxsize=1)
def _pools(modules_imported: int) -> tuple[Any, Any]:
    """Finding them takes milliseconds, and only an import can add one."""
    controller = ThreadpoolController()
    return controller.select(user_api="blas"), controller.select(user_api="openmp")


@contextmanager
def single_threaded() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread. It is safe to nest, and to use from several threads."""
    blas, openmp = _pools(len(sys.modules))
    # BLAS has one setting for the process, which the last to leave restores. OpenMP's is the thread's own.
    with _lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else blas.limit(limits=1))
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()
