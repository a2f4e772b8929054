import subprocess
import sys
import threading

import joblib
import pytest

from loglinear.kernels.threads import Threads, thread_count

LATE_FIT = """
import threading
import loglinear as ll
from loglinear.kernels.threads import Threads
crf = ll.CRF(n_jobs=-1)

def late():
    threading.main_thread().join()
    with Threads(2) as threads:
        print(threads.map(abs, [-1, -2, -3]))
    print(crf.fit([["2", "eggs"]], [["QTY", "NAME"]]).predict([["3", "figs"]]))

threading.Thread(target=late).start()
"""


def test_every_core_means_the_share_that_joblib_gives_a_worker():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(thread_count)(n_jobs) for n_jobs in (-1, -2, 3)) == [1, 1, 3]


def test_a_thread_can_fit_after_the_main_thread_has_ended():
    assert subprocess.check_output([sys.executable, "-c", LATE_FIT], text=True) == "[1, 2, 3]\n[['QTY', 'NAME']]\n"


def test_parts_run_side_by_side_and_no_thread_is_left():
    before, barrier = set(threading.enumerate()), threading.Barrier(3, timeout=60)
    with Threads(3) as threads:
        assert sorted(threads.map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]
        assert threads.map(str, range(10)) == list("0123456789")
        with pytest.raises(ZeroDivisionError):
            threads.map(lambda part: 1 / part, [1, 0, 2, 3])
    assert set(threading.enumerate()) <= before


def test_parts_run_in_turn_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with Threads(3) as threads:
        assert threads.map(str, range(3)) == ["0", "1", "2"]
