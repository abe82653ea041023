"""Small trainings side by side, one to a core. Their steps are too short to keep several cores busy."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

import cv2
import torch
from threadpoolctl import threadpool_limits

from flawsmith.data.parcels import Parcels
from flawsmith.errors import TrainingError
from flawsmith.parallel import MOST_WORKERS, cores
from flawsmith.progress import Listener, listening

Out = TypeVar("Out")

CORES_A_JOB_USES = 4  # at most, so fewer jobs than this are done sooner in turn


def lanes() -> int:
    """A forked process shares the decoded data. Only Linux forks safely, and only without an accelerator."""
    forks = sys.platform == "linux" and not torch.accelerator.is_available()
    return min(MOST_WORKERS, cores()) if forks and not multiprocessing.current_process().daemon else 1


def side_by_side(jobs: Sequence[Callable[[], Out]], parcels: Parcels) -> list[Out]:
    """The jobs' results, in order. Whatever else a job changes in memory may be lost."""
    count = min(lanes(), len(jobs))
    if count < max(2, min(lanes(), CORES_A_JOB_USES)):
        return [job() for job in jobs]
    if len(jobs) % count == 1:  # the odd one out gets all the cores
        return [jobs[0](), *side_by_side(jobs[1:], parcels)]
    results: list[Any] = [None] * len(jobs)
    with _one_thread(), ExitStack() as running:
        pipes = {lane: running.enter_context(_forked(jobs[lane::count], parcels)) for lane in range(1, count)}
        results[::count] = [job() for job in jobs[::count]]
        for lane, pipe in pipes.items():
            try:
                found = parcels.unpack(pipe.recv_bytes())
            except EOFError:
                raise TrainingError("A training was killed. If memory ran out, set OMP_NUM_THREADS=1.") from None
            if isinstance(found, BaseException):
                raise found
            results[lane::count] = found
    return results


@contextmanager
def _forked(jobs: Sequence[Callable[[], object]], parcels: Parcels) -> Iterator[Connection]:
    ours, theirs = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            with listening(Listener()):
                theirs.send_bytes(parcels.pack([job() for job in jobs]))
        except BaseException as error:  # it is raised again in the parent
            theirs.send_bytes(parcels.pack(error))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()
        ours.close()


def _end_with_parent() -> None:
    """An orphan would keep the lock on the output."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _one_thread() -> Iterator[None]:
    """A pool of threads does not survive a fork, so none may be in use."""
    of_torch, of_opencv = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(of_torch)
        cv2.setNumThreads(of_opencv)
