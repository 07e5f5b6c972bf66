"""Runs tasks in parallel, longest first, within the limits on jobs, tokens and memory."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from syclink import process
from syclink.resources.tokens import Tokens

_POLL_SECONDS = 0.02


class Task(NamedTuple):
    """Some work, with estimates of its time and its memory."""

    work: Callable[[], None]
    seconds: float
    memory: int
    is_ready: Callable[[], bool] = lambda: True
    """Says whether the task may start. Until it may, shorter tasks can go first."""


def run_all(tasks: Sequence[Task], jobs: int, memory: float, tokens: Tokens | None) -> None:
    """Run the tasks. After a failure, wait for the running ones and then raise the error."""
    waiting = sorted(tasks, key=lambda task: task.seconds)
    running: dict[threading.Thread, Task] = {}
    ended: queue.SimpleQueue[tuple[threading.Thread, BaseException | None]] = queue.SimpleQueue()
    failure = None

    def perform(task: Task) -> None:
        error = None
        try:
            task.work()
        except BaseException as raised:
            error = raised
        ended.put((threading.current_thread(), error))

    try:
        while waiting or running:
            used = sum(task.memory for task in running.values())
            has_room = bool(waiting) and len(running) < jobs
            indexes = range(len(waiting) if has_room else 0)
            index = next((at for at in reversed(indexes) if waiting[at].is_ready()), -1)
            fits = index >= 0 and (not running or used + waiting[index].memory <= memory)
            permitted = tokens is None or tokens.hold(max(0, len(running) + fits - 1))
            if fits and permitted:
                task = waiting.pop(index)
                thread = threading.Thread(target=perform, args=(task,))
                thread.start()
                running[thread] = task
                continue
            try:
                thread, error = ended.get(timeout=_POLL_SECONDS if has_room else None)
            except queue.Empty:
                continue
            del running[thread]
            if error and not failure:
                failure = error
                waiting.clear()
    finally:
        # Repeat, because a worker may start another tool while we stop the others.
        while any(thread.is_alive() for thread in running):
            process.stop_descendants()
            for thread in running:
                thread.join(_POLL_SECONDS)
        if tokens:
            tokens.close()
    if failure:
        raise failure
