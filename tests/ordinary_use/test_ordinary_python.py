"""The Python package, in ordinary use."""

import os

import numpy as np
import pytest
from onnx.helper import make_node as node

from support.ordinary_use import (
    identity,
    model,
    python,
    rows_of_seven,
    write,
)


@pytest.mark.parametrize("replacement", ["new.onnx", "empty.onnx"], ids=["overwritten", "truncated"])
def test_a_loaded_session_gives_its_old_answer_or_raises_when_its_file_changes(replacement):
    nodes = [node("Mul", ["x", "w"], ["a"]), node("Add", ["a", "b"], ["y"])]
    for name, weight in (("new.onnx", 5), ("old.onnx", 2)):
        model(nodes, {"x": [4096], "b": [1]}, {"y": [4096]}, {"w": np.full(4096, weight, "f4"), "b": np.float32([0])})
        os.replace("m.onnx", name)
    write("empty.onnx", b"")
    printed = python(f"""
        import shutil
        session = edgeinfer.InferenceSession("old.onnx")
        shutil.copyfile("{replacement}", "old.onnx")
        try:
            print(*np.unique(session.run(None, dict(x=np.ones(4096, "f4"), b=np.float32([1])))[0]))
        except edgeinfer.Error:
            print("raised")
    """)
    assert printed in ("3.0", "raised")


def test_strings_are_freed_with_their_session():
    identity(["n"], object)
    python("""
        import gc
        edgeinfer.limit_memory(20_000_000)
        for turn in range(40):
            session = edgeinfer.InferenceSession("m.onnx")
            texts = [f"request {turn} of client {client}".ljust(1000, ".") for client in range(1000)]
            assert session.run(None, {"x": np.array(texts, object)})[0].tolist() == texts
            del session
            gc.collect()
    """)


def test_simplify_is_never_ok_when_nothing_was_compared():
    rows_of_seven()
    printed = python("""
        try:
            print(edgeinfer.simplify("m.onnx", overwrite_input_shapes={"x": [8]})[1])
        except edgeinfer.Error:
            print("raised")
    """)
    assert printed in ("False", "raised")


def test_an_array_of_one_value_is_accepted_for_a_scalar_input():
    model([node("Mul", ["x", "sr"], ["y"])], {"x": [2], "sr": []}, {"y": [2]}, dtype="int64")
    printed = python("""
        session = edgeinfer.InferenceSession("m.onnx")
        print(session.run(None, {"x": np.int64([1, 2]), "sr": np.int64([16000])})[0].tolist())
    """)
    assert printed == "[16000, 32000]"


def test_a_mistyped_dimension_override_raises_rather_than_saves():
    identity(["batch", 2])
    printed = python("""
        options = edgeinfer.SessionOptions()
        options.optimized_model_filepath = "o.onnx"
        options.add_free_dimension_override_by_name("bacth", 1)
        try:
            edgeinfer.InferenceSession("m.onnx", options)
        except edgeinfer.Error as error:
            print(error)
    """)
    assert "o.onnx" not in os.listdir()
    assert "bacth" in printed
