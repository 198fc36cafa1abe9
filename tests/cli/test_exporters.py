"""What ONNX Runtime's tools and skl2onnx put in models, judged by ONNX Runtime."""

import numpy as np
import pytest
import skl2onnx
from sklearn import datasets, ensemble, impute, linear_model, neural_network, pipeline, preprocessing, svm, tree

import onnx
from support.onnx_models import judge, outputs_of, random_floats, save_model

BYTES = np.random.default_rng(0).integers(0, 256, (2, 4, 4, 8), np.uint8)
VALUES = {
    "x": random_floats(2, 4, 4, 8),
    "seq": random_floats(2, 3, 8),
    "rows": random_floats(3, 8),
    "wide": random_floats(3, 40),
    "q": BYTES,
    "qrows": BYTES[0, 0],
}
WEIGHTS = {
    "w": random_floats(4, 4, 1, 1),
    "b4": random_floats(4),
    "g": random_floats(8),
    "b": random_floats(8, seed=1),
    "m": random_floats(8, 8),
    "qm": (BYTES.reshape(-1, 8)[:8] // 4).astype(np.int8) - 32,
    "qb": np.arange(8, dtype=np.int32) * 50,
    "s": np.float32(0.02),
    "t": np.float32(0.07),
    "unit": np.float32(1 / 256),
    "ss": np.linspace(0.01, 0.02, 8, dtype=np.float32),
    "z": np.uint8(120),
    "u0": np.uint8(0),
    "z8": np.zeros(8, np.int8),
    "nibbles": BYTES.ravel()[:192].reshape(8, 3, 8),
    "blocks": random_floats(24),
    "zn": BYTES.ravel()[:16],
}
# The input, the output's type, and the call.
PRIVATE = [
    ("x", "float", 'FusedConv<activation = "Relu">(x, w, b4, x)'),
    ("x", "float", 'FusedConv<activation = "Clip", activation_params = [-0.5, 1.0]>(x, w)'),
    ("x", "float", 'FusedConv<activation = "HardSigmoid", activation_params = [0.3, 0.4]>(x, w, b4)'),
    ("rows", "float", 'FusedGemm<activation = "LeakyRelu", activation_alpha = 0.2, transB = 1>(rows, m, b)'),
    ("x", "float", "FusedMatMul<alpha = 0.5, transB = 1>(x, x)"),
    ("x", "float", "FusedMatMul<transA = 1, transBatchA = 1, transBatchB = 1>(x, x)"),
    ("seq", "float", "Gelu(seq)"),
    ("seq", "float", "BiasGelu(seq, b)"),
    ("seq", "float", "FastGelu(seq, b)"),
    ("seq", "float", "QuickGelu(seq)"),
    ("seq", "float", "SkipLayerNormalization<epsilon = 0.001>(seq, seq, g, b, g)"),
    ("seq", "float", "SkipSimplifiedLayerNormalization<epsilon = 0.001>(seq, seq, g)"),
    ("seq", "float", "DynamicQuantizeMatMul(seq, qm, ss, z8, b)"),
    ("q", "float", "MatMulIntegerToFloat(q, qm, s, ss, z, z8, b)"),
    ("wide", "float", "MatMulNBits<K = 40, N = 8, bits = 4, block_size = 16>(wide, nibbles, blocks)"),
    ("wide", "float", "MatMulNBits<K = 40, N = 8, bits = 4, block_size = 16>(wide, nibbles, blocks, zn, , b)"),
    ("q", "float", "DequantizeLinear(q, s, z)"),
    ("x", "uint8", "QuantizeLinear(x, s, z)"),
    ("q", "uint8", "QLinearAdd(q, s, z, q, t, u0, t, z)"),
    ("q", "uint8", "QLinearMul(q, s, z, q, s, u0, t, z)"),
    ("q", "uint8", "QLinearSigmoid(q, s, z, unit, u0)"),
    ("q", "uint8", "QLinearLeakyRelu<alpha = 0.1>(q, s, z, s, z)"),
    ("q", "uint8", "QLinearSoftmax<axis = -1, opset = 13>(q, s, z, unit, u0)"),
    ("q", "uint8", "QLinearGlobalAveragePool<channels_last = 0>(q, t, z, s, z)"),
    ("q", "uint8", "QLinearAveragePool<kernel_shape = [2, 3]>(q, t, z, s, z)"),
    ("q", "uint8", "QLinearConcat<axis = 1>(t, z, q, s, z, q, t, z)"),
    ("qrows", "uint8", "QGemm<transB = 1>(qrows, s, z, qm, ss, z8, qb, t, z)"),
]


@pytest.mark.parametrize("opset", [13, 21])
@pytest.mark.parametrize(("name", "result", "call"), PRIVATE, ids=[call.split("(")[0] for _, _, call in PRIVATE])
def test_private_operators_run_and_are_saved_as_standard(edgeinfer, tmp_path, opset, name, result, call):
    x = VALUES[name]
    declared = f"{'uint8' if x.dtype == np.uint8 else 'float'}{list(x.shape)}"
    text = f"g ({declared} {name}) => ({result}[] y) {{ y = com.microsoft.{call} }}"
    model = save_model(tmp_path / "m.onnx", text, f'"" : {opset}, "com.microsoft" : 1', WEIGHTS)
    want = judge(model).run(None, {name: x})[0].astype(np.float64)
    one_step = {"atol": 1} if result == "uint8" else {"atol": 2e-4, "rtol": 1e-4}
    for level in ("none", "all"):
        np.testing.assert_allclose(outputs_of(edgeinfer, model, {name: x}, "--opt", level)[0], want, **one_step)

    saved = tmp_path / "saved.onnx"
    message = edgeinfer("optimize", model, "-o", saved).stderr
    np.testing.assert_allclose(judge(saved).run(None, {name: x})[0], want, **one_step)
    if "MatMulNBits" in call and opset < 21:
        assert "no standard form" in message
    else:
        onnx.checker.check_model(saved, full_check=True)
        assert [entry.domain for entry in onnx.load(saved).opset_import] == [""]


CLASSIFIERS = [
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.RandomForestClassifier(9, random_state=0),
    ensemble.GradientBoostingClassifier(n_estimators=9, random_state=0),
    linear_model.LogisticRegression(),
    svm.LinearSVC(),
    svm.SVC(),
    svm.SVC(kernel="poly", probability=True, random_state=0),
    svm.SVC(kernel="linear", probability=True, random_state=0),
    neural_network.MLPClassifier((8,), max_iter=20, random_state=0),
    pipeline.make_pipeline(
        impute.SimpleImputer(),
        preprocessing.StandardScaler(),
        preprocessing.Normalizer(),
        linear_model.LogisticRegression(),
    ),
]
REGRESSORS = [
    ensemble.RandomForestRegressor(9, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=9, random_state=0),
    linear_model.Ridge(),
    svm.SVR(),
    svm.SVR(kernel="sigmoid"),
]


def converted(estimator, features, targets, folder):
    onnx.save(skl2onnx.to_onnx(estimator.fit(features, targets), features[:1], target_opset=17), folder / "m.onnx")
    return folder / "m.onnx"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("names", [["no", "yes"], ["r\u00f6d", "green", "blue"], [7, 8, 9, 10]], ids=len)
@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learn_classifiers(edgeinfer, tmp_path, estimator, names):
    features, classes = datasets.make_classification(90, 6, n_informative=4, n_classes=len(names), random_state=0)
    inputs = {"X": features.astype(np.float32)}
    model = converted(estimator, inputs["X"], np.array(names)[classes], tmp_path)
    want_labels, want_scores = judge(model).run(None, inputs)
    labels, scores = outputs_of(edgeinfer, model, inputs)
    assert labels.tolist() == want_labels.tolist()
    if isinstance(want_scores, list):
        keys = edgeinfer.json("run", model)["outputs"][1]["keys"]
        want_scores = [[{str(k): v for k, v in row.items()}[key] for key in keys] for row in want_scores]
    np.testing.assert_allclose(scores, want_scores, atol=1e-4)
    edgeinfer("optimize", model, "-o", model)
    assert judge(model).run(None, inputs)[0].tolist() == want_labels.tolist()


@pytest.mark.parametrize("estimator", REGRESSORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learn_regressors(edgeinfer, tmp_path, estimator):
    features = random_floats(60, 5)
    model = converted(estimator, features, features @ random_floats(5), tmp_path)
    np.testing.assert_allclose(
        outputs_of(edgeinfer, model, {"X": features})[0].ravel(), estimator.predict(features), atol=1e-4
    )


def test_label_encoder_gives_strings(edgeinfer, tmp_path):
    call = 'ai.onnx.ml.LabelEncoder<keys_int64s = [1, 5], values_strings = ["one", "five"], default_string = "?">(x)'
    model = save_model(tmp_path / "m.onnx", f"g (int64[3] x) => (string[3] y) {{ y = {call} }}", '"ai.onnx.ml" : 2')
    assert outputs_of(edgeinfer, model, {"x": np.int64([5, 2, 1])})[0].tolist() == ["five", "?", "one"]
