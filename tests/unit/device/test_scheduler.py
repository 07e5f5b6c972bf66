import os
import threading
import time

import pytest
from syclink.device.scheduler import Task, run_all
from syclink.resources.jobserver import Jobserver
from syclink.resources.machine import available_memory


class Recorder:
    """Makes tasks that each wait until `together` of them run, so a serial scheduler fails."""

    def __init__(self, together=1):
        self.order, self.running, self.most = [], 0, 0
        self.lock = threading.Lock()
        self.barrier = threading.Barrier(together, timeout=30)

    def task(self, seconds, memory=1):
        def work():
            with self.lock:
                self.order.append(seconds)
                self.running += 1
                self.most = max(self.most, self.running)
            self.barrier.wait()
            time.sleep(0.02)  # long enough for one task too many to show
            with self.lock:
                self.running -= 1

        return Task(work, seconds, memory)


def test_longest_first():
    recorder = Recorder()
    run_all([recorder.task(seconds) for seconds in (2, 9, 1, 5)], 1, 100, None)
    assert recorder.order == [9, 5, 2, 1]


@pytest.mark.parametrize(("memory", "most"), [(25, 2), (5, 1)])
def test_memory_limits_what_runs_at_once_but_never_stops_all(memory, most):
    recorder = Recorder(together=most)
    run_all([recorder.task(1, memory=10) for _ in range(8)], 8, memory, None)
    assert recorder.most == most
    assert len(recorder.order) == 8
    assert available_memory() > 0


@pytest.mark.parametrize("jobs", [2, 4])
def test_runs_as_many_tasks_at_once_as_it_has_jobs(jobs):
    recorder = Recorder(together=jobs)
    run_all([recorder.task(1) for _ in range(12)], jobs, 100, None)
    assert recorder.most == jobs


def test_runs_one_task_more_than_the_jobserver_has_tokens():
    reader, writer = os.pipe()
    os.write(writer, b"ab")
    tokens = Jobserver.connect({"MAKEFLAGS": f"-j3 --jobserver-auth={reader},{writer}"})
    recorder = Recorder(together=3)
    run_all([recorder.task(1) for _ in range(12)], 8, 100, tokens)
    assert recorder.most == 3
    assert sorted(os.read(reader, 10)) == list(b"ab")


def test_failure_starts_nothing_more_and_gives_tokens_back():
    reader, writer = os.pipe()
    os.write(writer, b"ab")
    tokens = Jobserver.connect({"MAKEFLAGS": f"-j3 --jobserver-auth={reader},{writer}"})
    recorder = Recorder()
    failing = Task(lambda: 1 / 0, 9, 1)
    with pytest.raises(ZeroDivisionError):
        run_all([failing, *(recorder.task(1) for _ in range(50))], 8, 100, tokens)
    assert len(recorder.order) < 50
    assert sorted(os.read(reader, 10)) == list(b"ab")


@pytest.mark.parametrize(
    "offer",
    ["", "--jobserver-auth=900,901", "--jobserver-auth=fifo:/absent", "--jobserver-auth=-2,-2"],
)
def test_jobserver_that_is_not_there(offer):
    assert Jobserver.connect({"MAKEFLAGS": offer}) is None


def test_task_that_is_not_ready_holds_up_no_other():
    recorder = Recorder()
    awaited = recorder.task(9)._replace(is_ready=lambda: len(recorder.order) == 2)
    run_all([awaited, recorder.task(1), recorder.task(2)], 1, 100, None)
    assert recorder.order == [2, 1, 9]
