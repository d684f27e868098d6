"""Requests that wait together are served together, and each still gets its own answer."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from models.errors import Dropped, Unavailable
from models.imaging.decoding import decode
from tests.backends import until
from tests.samples import saved, scene
from tests.servers import Deployment, assert_problem
from worker.operations.line import Line
from worker.operations.messages import Caller, Message


def lined_up(calls, most=3):
    """Each call is a name and a batch. Returns the futures, and the names of each sending."""
    sent, opened = [], threading.Event()

    def send(requests, caller):
        opened.wait()
        sent.append(names := [request.body.decode() for request in requests])
        if "poison" in names:
            raise Unavailable("The worker crashed.")
        return [Message(body=request.body) for request in requests]

    line, futures = Line(send, most), {}
    with ThreadPoolExecutor(len(calls) + 1) as pool:
        for name, batch in [("first", None), *calls]:
            caller = Caller(gone=lambda name=name: name == "gone")
            futures[name] = pool.submit(line.call, Message({"batch": batch}, name.encode()), caller)
            until(lambda: len(line._calls) == len(futures))
        opened.set()
    return futures, sent[1:]


def test_the_oldest_call_takes_along_those_of_its_batch():
    calls = list(zip("abcdefg", ["x", None, "y", "x", "x", "x", None], strict=True))
    futures, sent = lined_up(calls)
    assert sent == [["a", "d", "e"], ["b"], ["c"], ["f"], ["g"]]
    assert all(future.result().body.decode() == name for name, future in futures.items())


def test_a_crash_costs_only_the_call_that_caused_it_and_one_whose_caller_left_is_not_sent():
    futures, sent = lined_up([(name, "x") for name in ("a", "poison", "gone", "b")], most=4)
    assert sent == [["a", "poison", "b"], ["a"], ["poison"], ["b"]]
    assert [futures[name].result().body for name in "ab"] == [b"a", b"b"]
    for name, error in (("poison", Unavailable), ("gone", Dropped)):
        with pytest.raises(error):
            futures[name].result()


def test_batched_requests_keep_their_own_options_results_and_errors(tmp_path):
    cut_short = saved(scene(64, 48), "JPEG")[:-200]
    asked = [
        (saved(scene(64 * (1 + n % 2), 48 * (1 + n % 2), n)), {"strength": 1 - n / 20})
        for n in range(12)
    ]
    asked.insert(5, (cut_short, {}))
    with Deployment(tmp_path, fast_gpu=True) as zorse, ThreadPoolExecutor(len(asked)) as pool:

        def ask(pair):
            return zorse.translate(pair[0], model="aerial2map", scale="fit", size=48, **pair[1])

        alone, together = list(map(ask, asked)), list(pool.map(ask, asked))
    for answers in (alone, together):
        assert_problem(answers.pop(5), 422)
    for answers in zip(alone, together, strict=True):
        right, found = (decode(answer.content).pixels.astype(int) for answer in answers)
        assert np.abs(right - found).max() <= 1
