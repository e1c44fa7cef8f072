"""Runs independent tasks here, in local processes or on a Dask cluster, with the same results."""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from typing import Any, Self, TypeVar

import joblib
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from stresskit.errors import PluginError, StresskitError
from stresskit.threads import single_threaded

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Workers:
    """`count` is the number of local processes: None takes every core.

    `dask` is a scheduler's address, or "local". It is connected to inside a `with` block. Each local
    process first imports `modules`, since loky takes a later import of torch for a leak and replaces it.
    """

    def __init__(
        self,
        count: int | None = 1,
        dask: str | None = None,
        progress: bool = False,
        modules: Iterable[str] = (),
    ) -> None:
        self._modules = tuple(sorted(set(modules) - {"__main__"}))
        self.count = count
        self.dask = dask
        self._cluster: Any = None
        self._resources = ExitStack()
        console = Console(stderr=True)
        self._bars = Progress(
            "{task.description}",
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not (progress and (console.is_terminal or console.is_jupyter)),
        )

    def __enter__(self) -> Self:
        if self.dask:
            client = self._resources.enter_context(_dask_client(self.dask, self.count))
            self._cluster = partial(_dask_backend, client)
        if not self._bars.disable:
            self._resources.enter_context(self._bars)
        return self

    def __exit__(self, *error: object) -> None:
        self._resources.close()

    def map(
        self, function: Callable[[Item], Answer], items: Iterable[Item], description: str
    ) -> list[Answer]:
        """`[function(item) for item in items]`. The function takes its seeds from the item."""
        return list(self.each(function, items, description))

    def each(
        self, function: Callable[[Item], Answer], items: Iterable[Item], description: str
    ) -> Iterator[Answer]:
        """As `map`, but yields the answers in order as they arrive, so that each can be cached at once."""
        tasks = [partial(_on_one_thread, function, item) for item in items]
        return self.track(self._answers(tasks), description, len(tasks))

    def track(
        self, items: Iterable[Item], description: str, total: int, size: Callable[[Item], int] = lambda _: 1
    ) -> Iterator[Item]:
        """Yield `items` under a progress bar, which each moves on by its `size`."""
        bar = self._bars.add_task(escape(description), total=total)
        try:
            for item in items:
                yield item
                self._bars.advance(bar, size(item))
        finally:
            self._bars.remove_task(bar)

    def _answers(self, tasks: list[partial[Answer]]) -> Iterator[Answer]:
        if not self._cluster and (len(tasks) < 2 or self.count == 1):
            yield from (task() for task in tasks)
            return
        # No task is lost when loky replaces a worker.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
        with joblib.parallel_config(
            "loky", inner_max_num_threads=1, initializer=_start, initargs=(os.getpid(), self._modules)
        ):
            pool = joblib.Parallel(
                -1 if self._cluster else self.count or -1,
                backend=self._cluster() if self._cluster else None,
                return_as="generator",
                batch_size=1,
                max_nbytes=None,  # Or large arrays would go to a temporary folder, and be read-only.
            )
        try:
            yield from pool((task, (), {}) for task in tasks)
        except BrokenExecutor as error:
            raise PluginError("A worker process died, from a crash or for lack of memory.") from error


def _on_one_thread(function: Callable[[Item], Answer], item: Item) -> Answer:
    with single_threaded():
        return function(item)


def _start(parent: int, modules: Iterable[str]) -> None:
    _end_with_parent(parent)
    for module in modules:
        with suppress(ImportError):  # The task that needs it will say so.
            import_module(module)


def _end_with_parent(parent: int) -> None:
    """A killed run cannot stop its workers, which would hold their memory for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Elsewhere an orphan keeps its parent's number.
        threading.Thread(target=watch, daemon=True).start()


def _dask_backend(client: Any) -> Any:
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            """For a cluster of one worker, joblib would do the work in this process."""
            return max(int(super().effective_n_jobs(n_jobs)), 2)

        def submit(self, func: Any, callback: Any = None) -> Any:
            """joblib would wait for ever on a task that ends each worker which tries it."""
            future = super().submit(func, callback)
            future.add_done_callback(lambda done: done.exception() and callback(BrokenExecutor()))
            return future

    return Backend(client=client)


def _dask_client(address: str, count: int | None) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise StresskitError("Dask is not installed. Install stresskit's `dask` extra.") from None
    connect: Any = partial(Client, set_as_default=False)
    if address == "local":
        return connect(
            n_workers=count, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
        )
    try:
        return connect(address, timeout=10)
    except (OSError, ValueError) as error:
        raise StresskitError(f"Cannot reach the Dask scheduler at {address!r}: {error}") from None
