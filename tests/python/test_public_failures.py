"""Four failures that people reported against other ONNX tools, as they wrote them, with only the import changed."""

import numpy as np
import onnxruntime
import pytest

import edgeinfer as ort
import onnx
from edgeinfer import optimize, simplify
from support.cases import assert_passes, data_sets
from support.program import CASES


def test_saving_an_optimized_model_with_a_provider_that_is_not_there(tmp_path):
    case = CASES / "seeds/center_crop_uint8"
    sess_options = ort.SessionOptions()
    sess_options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    sess_options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    with pytest.warns(UserWarning, match="DnnlExecutionProvider"):
        session = ort.InferenceSession(str(case / "model.onnx"), sess_options, providers=["DnnlExecutionProvider"])

    assert session.get_providers() == ["CPUExecutionProvider"]
    assert_passes(session, case)
    assert_passes(onnxruntime.InferenceSession(sess_options.optimized_model_filepath), case)


def test_optimizing_initializers_that_are_not_inputs(tmp_path):
    case = CASES / "seeds/conv_bn_relu_unused_initializers"
    model = onnx.load(case / "model.onnx")
    passes = ["extract_constant_to_initializer", "eliminate_unused_initializer", "fuse_bn_into_conv"]
    optimized_model = optimize(model, passes)
    onnx.checker.check_model(optimized_model, full_check=True)
    onnx.save(optimized_model, tmp_path / "optimized.onnx")

    assert {(node.domain, node.op_type) for node in optimized_model.graph.node} <= {
        (node.domain, node.op_type) for node in model.graph.node if node.op_type != "BatchNormalization"
    }
    read = {name for node in optimized_model.graph.node for name in node.input}
    assert all(tensor.name in read for tensor in optimized_model.graph.initializer)
    assert optimized_model.graph.input == model.graph.input
    assert optimized_model.ByteSize() <= model.ByteSize()
    assert_passes(onnxruntime.InferenceSession(tmp_path / "optimized.onnx"), case)


def test_simplifying_a_transformer_with_one_pass_skipped():
    case = CASES / "seeds/transformer_opset11"
    model = onnx.load(case / "model.onnx")
    results = set()
    for _ in range(3):
        model_simp, check = simplify(model, skipped_optimizers=["eliminate_duplicate_initializer"])
        assert check, "Simplified ONNX model could not be validated"
        results.add(model_simp.SerializeToString())

    assert len(results) == 1
    assert len(model_simp.graph.node) < len(model.graph.node)
    onnx.checker.check_model(model_simp, full_check=True)
    assert_passes(onnxruntime.InferenceSession(results.pop()), case)


def test_a_last_batch_that_is_smaller():
    case = CASES / "seeds/mlp_shrinking_batch"
    session = ort.InferenceSession(case / "model.onnx")
    input_name = session.get_inputs()[0].name
    images = np.concatenate([feed[input_name] for feed, _ in data_sets(case)])
    predictions = [session.run(None, {input_name: images[start : start + 8]})[0] for start in range(0, len(images), 8)]

    assert [len(batch) for batch in predictions] == [8, 8, 8, 1]
    expected = np.concatenate([outputs[0] for _, outputs in data_sets(case)])
    np.testing.assert_allclose(np.concatenate(predictions), expected, rtol=1e-4, atol=1e-5)
