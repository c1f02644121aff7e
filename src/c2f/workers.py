"""The one map that spreads work: over this machine's cores, or over a Ray cluster."""

import hashlib
import logging
import multiprocessing
import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import cv2

from c2f.errors import C2FError
from c2f.files import MODELS_DIR

T = TypeVar("T")
R = TypeVar("R")
RAY_RETRIES = 10  # Of an item whose worker dies.
_DIED = "A worker process died. Run the same command again to resume."
_Pool = tuple[Callable[[Any], "Future[Any]"], Callable[[], int]]  # How to start an item, and how many run at once.


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0))


@cache
def code_digest() -> str:
    """Changes with c2f's code and shipped models."""
    digest = hashlib.sha256()
    for paths in (Path(__file__).parent.rglob("*.py"), MODELS_DIR.rglob("*.*")):
        for path in sorted(paths):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@lru_cache(maxsize=1)
def _function(pickled: bytes) -> Callable[[Any], Any]:
    """A worker keeps the function from item to item, and so whatever that has set up."""
    cv2.setNumThreads(0)
    return pickle.loads(pickled)


def _call(pickled: bytes, item: Any, code: str | None = None) -> Any:
    if code and code != code_digest():
        raise C2FError(f"The Ray node {socket.gethostname()} has another c2f than this machine. Install the same one.")
    return _function(pickled)(item)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _start_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


@contextmanager
def _processes(pickled: bytes, count: int) -> Iterator[_Pool]:
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_process) as pool:
        try:
            yield lambda item: pool.submit(_call, pickled, item), lambda: count
        except BaseException as error:
            for process in list(pool._processes.values()):  # An item may run for an hour.
                process.terminate()
            raise C2FError(_DIED) if isinstance(error, BrokenProcessPool) else error from None


def _connect(address: str) -> Any:
    try:
        import ray
    except ModuleNotFoundError:
        raise C2FError("--ray needs Ray. In c2f's folder, run: pip install '.[ray]'") from None
    if not ray.is_initialized():
        try:
            if address != "auto":  # Ray itself keeps trying for many minutes.
                parts = urlsplit(address if "//" in address else f"//{address}")
                if not (parts.hostname and parts.port):
                    raise ValueError("it is not HOST:PORT")
                socket.create_connection((parts.hostname, parts.port), 5).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError, ray.exceptions.RayError) as error:
            raise C2FError(f"No Ray cluster answers at '{address}': {error}") from None
    return ray


@contextmanager
def _cluster(pickled: bytes, address: str) -> Iterator[_Pool]:
    ray = _connect(address)
    remote, function = ray.remote(num_cpus=1, max_retries=RAY_RETRIES)(_call), ray.put(pickled)
    started: dict[Future[Any], Any] = {}

    def submit(item: Any) -> "Future[Any]":
        reference = remote.remote(function, item, code_digest())
        started[future := reference.future()] = reference
        future.add_done_callback(started.pop)
        return future

    def width() -> int:
        if not (count := int(ray.cluster_resources().get("CPU", 0))):
            logging.getLogger(__name__).warning("The Ray cluster has no worker with a CPU. Waiting for one to join.")
        return max(1, count)

    try:
        yield submit, width
    except ray.exceptions.RayTaskError as error:
        raise error.cause if isinstance(error.cause, C2FError) else error from None
    except ray.exceptions.RayError as error:
        raise C2FError(f"Ray lost the work ({type(error).__name__}). Run the same command again to resume.") from None
    finally:
        for reference in list(started.values()):
            ray.cancel(reference, force=True)


@dataclass(frozen=True)
class Workers:
    """Where work runs: on the Ray cluster at ``ray``, else in ``jobs`` processes, one a core by default."""

    jobs: int | None = None
    ray: str | None = None

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
        """Each item with its result, as they finish. Items are taken only as workers come free.

        ``function`` must pickle, and give the same result wherever and however often it runs.
        """
        if self.jobs == 1 and self.ray is None:
            yield from ((item, function(item)) for item in items)
            return
        pickled, waiting = pickle.dumps(function), iter(items)
        running: dict[Future[R], T] = {}
        pool = _processes(pickled, self.jobs or cores()) if self.ray is None else _cluster(pickled, self.ray)
        with pool as (submit, width):
            while True:
                running |= {submit(item): item for item in islice(waiting, max(0, width() + 1 - len(running)))}
                if not running:
                    return
                for future in wait(running, 30, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
