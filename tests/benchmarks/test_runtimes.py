"""What decides a figure in benchmarks/runtimes: the Cortex-A53's rules, the trace, the cache and the ratios."""

import sys

import numpy as np
import pytest

from support.program import ROOT

sys.path.append(str(ROOT / "benchmarks/runtimes"))

import arm_cycles
import cache
import peers
import tables
from cortex_a53 import count_cycles
from processes import Failure


def multiply_adds(count, lanes="4s"):
    return [f"fmla v{8 + k}.{lanes}, v0.{lanes}, v1.{lanes}" for k in range(count)]


@pytest.mark.parametrize(
    ("loop", "cycles"),
    [
        (["add x0, x0, #1", "add x1, x1, #1"], 1),
        (["add x0, x0, #1", "add x0, x0, #1"], 2),
        (multiply_adds(8), 8),
        (multiply_adds(8, "2s"), 4),
        (multiply_adds(1), 4),  # Each waits for the sum of the last.
        (["ldr q2, [x0]"], 2),
        (["ldr d2, [x0]"], 1),
        ([*multiply_adds(8), "ldr x2, [x0]"], 8),  # A load to an integer register pairs with a multiply-add,
        ([*multiply_adds(8), "add x2, x2, #16"], 8),
        ([*multiply_adds(8), "ldr q2, [x0]"], 14),  # but one to a vector waits until they have fetched their sums.
    ],
)
def test_cycles_of_a_loop_on_the_cortex_a53(loop, cycles):
    assert count_cycles(loop * 20) - count_cycles(loop * 10) == 10 * cycles


FIRST = "window f 1\nspan 4000000 1000000 50 40\nspan 36 36 2 2\n"


def test_the_second_inference_counts():
    span = arm_cycles.last_inference(FIRST + "window g 2 3\nspan 3600000 900000 30 20")
    assert span == (3600000, 900000, 30, 20, [["g", "2", "3"]])


def test_an_inference_that_a_marker_cuts_in_two_is_refused():
    with pytest.raises(Failure, match="inside one"):
        arm_cycles.last_inference(FIRST + "window g 2\nspan 1600000 400000 9 9\nwindow g 3\nspan 2000000 500000 9 9")


def test_the_key_follows_contents_and_not_names(tmp_path):
    for name, content in {"a": "one", "b": "one", "c": "two"}.items():
        (tmp_path / name).write_text(content)
    assert cache.key(tmp_path / "a", 4) == cache.key(tmp_path / "b", 4)
    assert cache.key(tmp_path / "a", 4) not in (cache.key(tmp_path / "c", 4), cache.key(tmp_path / "a", 1))
    assert cache.key(1, 23) != cache.key(12, 3)
    assert cache.key(peers.load_ncnn) != cache.key(peers.load_mnn)


def test_code_counts_without_its_comments():
    plain = cache.code_of("def price(mb):\n    return 0.3 * mb")
    assert cache.code_of('"""Prices."""\ndef price(mb):\n    """In ms."""\n    return (0.3*mb)  # Fitted.') == plain
    assert cache.code_of("def price(mb):\n    return 0.2 * mb") != plain


def test_a_result_is_kept_and_a_failure_is_not(tmp_path):
    def fail():
        raise Failure("killed")

    with pytest.raises(Failure):
        cache.kept(tmp_path / "figure", fail)
    assert cache.kept(tmp_path / "figure", lambda: [1.5]) == [1.5]
    assert cache.kept(tmp_path / "figure", fail) == [1.5]


def test_a_nan_in_any_output_is_no_right_answer():
    answer = {"a": np.float32([1, -4]), "b": np.float32([2])}
    assert peers.error_of([np.float32([2, -4]), np.float32([2])], answer) == 0.25
    assert np.isnan(peers.error_of([np.float32([1, -4]), np.float32([np.nan])], answer))


def test_the_ratio_is_to_the_best_peer_that_ran():
    scores = {"a": {"ncnn": 8, "mnn": 4, "edgeinfer": 1}, "b": {"ncnn": 2, "edgeinfer": 2}, "c": {"edgeinfer": 300}}
    assert tables.comparison(scores).splitlines() == [
        "| Model | ncnn | MNN | edgeinfer | Ratio to the best |",
        "|---|--:|--:|--:|--:|",
        "| a | 8.00 | 4.00 | 1.00 | **0.25** |",
        "| b | 2.00 | - | 2.00 | **1.00** |",
        "| c | - | - | 300 | - |",
        "| Geometric mean |  |  |  | **0.50** |",
    ]
