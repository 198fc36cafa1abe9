"""Operators and forms that ONNX's suite has no case for. ONNX Runtime judges them, or else ONNX's reference does."""

import sys

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common import data_types
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import edgeinfer
import onnx
from onnx import helper, numpy_helper
from support.onnx_models import judge, one_node, operators_in, random_floats
from support.program import Program

PICTURES = random_floats(2, 3, 6, 7)
BYTES = np.random.default_rng(0).integers(0, 256, (2, 5, 6, 3), np.uint8)
SENTENCES = np.array(["The cat sat; the CAT ran!", "a b  cd", "", "Żółć über naïve 字字", "x"], object)
SCALE, ZERO = np.float32(0.05), np.uint8(120)
MS, ML = "com.microsoft.", "ai.onnx.ml."


def assert_alike(ours, theirs, steps=0):
    for got, want in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)
        elif steps:
            assert abs(got.astype(int) - want).max() <= steps
        else:
            assert got.tolist() == want.tolist()


def case(name, inputs, opset=17, **attributes):
    return pytest.param(name, inputs, opset, attributes, id=name)


def tokenizer(**attributes):
    return case(MS + "Tokenizer", [SENTENCES], **{"mark": 0, "mincharnum": 1, "pad_value": "#", **attributes})


@pytest.mark.filterwarnings("ignore:.*cannot be verified")  # Seeded strings are empty.
@pytest.mark.parametrize(
    ("name", "inputs", "opset", "attributes"),
    [
        case("Affine", [PICTURES], 7, alpha=2.0, beta=-1.0),
        case("Scale", [PICTURES], 7, scale=3.0),
        case("ImageScaler", [PICTURES], 9, scale=0.5, bias=[1.0, 2.0, 3.0]),
        case("ScaledTanh", [PICTURES], 8, alpha=2.0, beta=0.5),
        case("ParametricSoftplus", [PICTURES], 8, alpha=2.0, beta=0.5),
        case("ThresholdedRelu", [PICTURES], 8, alpha=0.5),
        case("Crop", [PICTURES], 7, border=[1, 2, 0, 1]),
        case("Crop", [PICTURES], 7, border=[1, 2, 0, 0], scale=[3, 4]),
        case("DynamicSlice", [PICTURES, np.int64([1, -4]), np.int64([9, -1]), np.int64([1, 3])], 9),
        case("MeanVarianceNormalization", [PICTURES], 7, across_channels=1, normalize_variance=1),
        case("MeanVarianceNormalization", [PICTURES], 7, across_channels=0, normalize_variance=0),
        case(MS + "CDist", [PICTURES[0, 0], PICTURES[1, 1, :4]], metric="euclidean"),
        case(MS + "CDist", [PICTURES[0, 0], PICTURES[1, 1, :4]], metric="sqeuclidean"),
        case(MS + "MurmurHash3", [SENTENCES], seed=3, positive=0),
        case(MS + "MurmurHash3", [np.int32([0, -7, 2**30])]),
        tokenizer(tokenexp="[a-zA-Z0-9_]+"),
        tokenizer(tokenexp=r"\pL|\pL\pL+", mincharnum=2, mark=1),
        tokenizer(tokenexp=r"\b\w\w+\b"),
        tokenizer(tokenexp="."),
        tokenizer(separators=[""], mark=1),
        tokenizer(separators=[" ", "[;!]"], mincharnum=2),
        tokenizer(tokenexp="nowhere", mark=1),
        case("StringSplit", [np.array([" a  b c ", "", "  ", "d"], object)], 20, outputs=2, maxsplit=1),
        case("StringSplit", [np.array([",a,,b,", "", "c"], object)], 20, outputs=2, delimiter=","),
        case("RegexFullMatch", [SENTENCES], 20, pattern=r"x|a|a.*?|\p{Lu}.*字$|"),
        case(ML + "CategoryMapper", [SENTENCES], cats_strings=["x", ""], cats_int64s=[4, 9], default_int64=-5),
        case(ML + "CategoryMapper", [np.int64([[9, 1]])], cats_strings=["x", "z"], cats_int64s=[4, 9]),
        case(ML + "LabelEncoder", [SENTENCES], ml_opset=1, classes_strings=["", "x"]),
        case(ML + "DictVectorizer", [{5: 1.5, 2: -1.0, 8: 3.0}], int64_vocabulary=[2, 3, 5]),
        case(ML + "CastMap", [{3: 1.5, 0: -2.0}], cast_to="TO_INT64"),
        case(ML + "CastMap", [{3: 1.5, 0: -2.0, 7: 1.0}], cast_to="TO_STRING", map_form="SPARSE", max_map=5),
        case(ML + "FeatureVectorizer", [PICTURES[0, 0], PICTURES[1, 0, :, :2]], inputdimensions=[4, 3]),
        case("SimplifiedLayerNormalization", [PICTURES, PICTURES[0, 0, 0]], outputs=2, axis=-1),
        case(
            MS + "FusedGemm",
            [PICTURES[0, 0], PICTURES[1, 0].T],
            activation="ScaledTanh",
            activation_alpha=2.0,
            activation_beta=0.5,
        ),
        case(
            MS + "FusedGemm",
            [PICTURES[0, 0], PICTURES[1, 0].T],
            activation="Selu",
            activation_alpha=2.0,
            activation_gamma=0.5,
        ),
        case(MS + "QLinearGlobalAveragePool", [BYTES, SCALE, ZERO, SCALE, ZERO], channels_last=1),
        case(MS + "QLinearAveragePool", [BYTES, SCALE, ZERO, SCALE, ZERO], channels_last=1, kernel_shape=[2, 3]),
        case(MS + "QLinearWhere", [BYTES > 99, BYTES, SCALE, ZERO, BYTES[::-1], 2 * SCALE, ZERO, SCALE, ZERO]),
    ],
)
def test_as_onnxruntime_does(name, inputs, opset, attributes, tmp_path):
    path, feed = tmp_path / "model.onnx", {"x0": inputs[0]}
    onnx.save(one_node(name, inputs, opset, **attributes), path)
    expected = judge(path).run(None, feed)
    steps = 1 if "QLinear" in name else 0
    options = edgeinfer.SessionOptions(optimized_model_filepath=tmp_path / "saved.onnx")
    assert_alike(edgeinfer.InferenceSession(path, options).run(None, feed), expected, steps)
    assert_alike(judge(tmp_path / "saved.onnx").run(None, feed), expected, steps)
    if name in ("Affine", "Crop", "ImageScaler", "ParametricSoftplus", "Scale", "ScaledTanh"):
        assert name not in operators_in(tmp_path / "saved.onnx")


def test_maps_of_strings():
    """ONNX Runtime's Python API cannot pass these."""
    feed = {"x0": {3: "1.5", 1: "-2"}}
    for name, attributes, row in [
        ("DictVectorizer", {"int64_vocabulary": [0, 1]}, ["", "-2"]),
        ("CastMap", {"cast_to": "TO_FLOAT", "map_form": "SPARSE", "max_map": 4}, [0, -2, 0, 1.5]),
    ]:
        model = one_node(ML + name, [feed["x0"]], 17, **attributes)
        assert edgeinfer.InferenceSession(model).run(None, feed)[0].tolist() == [row]


def test_a_softmax_keeps_the_meaning_of_its_own_opset(tmp_path):
    model = one_node(MS + "QLinearSoftmax", [BYTES, SCALE, ZERO, np.float32(1 / 256), np.uint8(0)], 17, axis=2)
    model.graph.node[0].attribute.append(helper.make_attribute("opset", 11))
    onnx.save(model, tmp_path / "model.onnx")
    feed = {"x0": BYTES}
    assert_alike(edgeinfer.InferenceSession(model).run(None, feed), judge(tmp_path / "model.onnx").run(None, feed), 1)


@pytest.mark.parametrize("flags", [{"transA": 1}, {"transB": 1, "transBatchA": 1}, {"transA": 1, "transBatchB": 1}])
def test_a_fused_product_of_unknown_rank(flags, tmp_path):
    cube = random_floats(3, 3, 3)
    model = one_node(MS + "FusedMatMul", [cube, 2 * cube[::-1]], 17, alpha=0.5, **flags)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    onnx.save(model, tmp_path / "model.onnx")
    feed = {"x0": cube}
    assert_alike(edgeinfer.InferenceSession(model).run(None, feed), judge(tmp_path / "model.onnx").run(None, feed))


GGUF = "q1_0 q2_0 q4_0 q4_1 q5_0 q5_1 q8_0 q8_1 q2_k q3_k q4_k q5_k q6_k q8_k iq4_nl iq4_xs tq1_0 tq2_0 mxfp4 nvfp4"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", GGUF.split())
def test_packed_formats_as_onnxs_reference_does(name):
    from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
    feed = {"x0": np.random.default_rng(1).integers(0, 256, 200 * size, np.uint8)}
    model = one_node("DequantizePacked", [feed["x0"]], 29, format=f"gguf:{name}", shape=[200, elements])
    (want,) = ReferenceEvaluator(model).run(None, feed)
    np.testing.assert_allclose(edgeinfer.InferenceSession(model).run(None, feed)[0], want, rtol=1e-6)


@pytest.mark.parametrize("code", [17, 18, 19, 20, 23, 27, 28])
def test_small_floats_round_as_ml_dtypes_does(code):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    x = halves[~np.isnan(halves)]
    text = f"g (float[n] x) => (float[n] y) {{ t = Cast<to={code}, saturate=0>(x) y = Cast<to=1>(t) }}"
    model = onnx.parser.parse_model(f'<ir_version: 14, opset_import: ["" : 28]> {text}')
    want = x.astype(helper.tensor_dtype_to_np_dtype(code)).astype(np.float32)
    np.testing.assert_array_equal(edgeinfer.InferenceSession(model).run(None, {"x": x})[0], want)


@pytest.mark.parametrize("code", [17, 23, 27, 28])
def test_small_floats_are_saved_and_shown_whole(code, tmp_path):
    values = [0.5, -1.5, 3, 6, -0.5, 1, 2]
    text = f"g () => (float[7] y) <float[7] k = {{{str(values)[1:-1]}}}> {{ y = Cast<to={code}>(k) }}"
    model = onnx.parser.parse_model(f'<ir_version: 14, opset_import: ["" : 28]> {text}')
    model.graph.output[0].type.tensor_type.elem_type = code
    onnx.save(folded := edgeinfer.optimize(model), tmp_path / "model.onnx")
    assert numpy_helper.to_array(folded.graph.initializer[0]).tolist() == values
    assert (
        Program("host").json("run", tmp_path / "model.onnx", "-o", tmp_path / "y.npy")["outputs"][0]["values"] == values
    )
    assert np.load(tmp_path / "y.npy").tolist() == values


@pytest.mark.parametrize("action", ["lower", "upper"])
def test_changes_case_as_python_does(action):
    letters = [chr(code) for code in range(1, sys.maxunicode) if chr(code).isalpha() and code < 0x20000]
    pairs = {letter: changed for letter in letters if len(changed := getattr(letter, action)()) == 1}
    del pairs["\N{LATIN SMALL LETTER DOTLESS I}"]  # Only Turkish rules pair it with I.
    words = np.array(list(pairs), object)
    model = one_node("StringNormalizer", [words], 17, case_change_action=action.upper())
    (got,) = edgeinfer.InferenceSession(model).run(None, {"x0": words})
    assert {a: b for a, b in zip(pairs, got, strict=True) if b != pairs[a]} == {}


@pytest.mark.parametrize("vectorizer", [CountVectorizer(ngram_range=(1, 2)), TfidfVectorizer(stop_words=["the"])])
def test_a_text_pipeline_answers_as_scikit_learn_does(vectorizer):
    texts = ["The cat sat on the mat", "Dogs bark at CATS", "the mat is red", "red dogs, loud dogs"]
    fitted = make_pipeline(vectorizer, LogisticRegression()).fit(texts, [0, 1, 0, 1])
    types = [("text", data_types.StringTensorType([None, 1]))]
    session = edgeinfer.InferenceSession(convert_sklearn(fitted, initial_types=types, options={"zipmap": False}))
    for asked in ([*texts, "A RED cat", "unheard"], [""]):
        _, scores = session.run(None, {"text": np.array(asked)[:, None]})
        np.testing.assert_allclose(scores, fitted.predict_proba(asked), atol=1e-5)


def test_dictionaries_and_neighbours_answer_as_scikit_learn_does():
    rows = [{"a": 1.0, "b": 2.0}, {"b": 3.0, "c": -1.0}, {"a": -2.0}]
    fitted = make_pipeline(DictVectorizer(sparse=False), LogisticRegression()).fit(rows, [0, 1, 0])
    kind = data_types.DictionaryType(data_types.StringTensorType([1]), data_types.FloatTensorType([1]))
    session = edgeinfer.InferenceSession(convert_sklearn(fitted, initial_types=[("row", kind)]))
    assert session.run(None, {"row": rows[1]})[1][0][1] == pytest.approx(fitted.predict_proba(rows)[1, 1], abs=1e-6)

    points = random_floats(30, 4)
    fitted = KNeighborsRegressor(3).fit(points, points.sum(1))
    model = to_onnx(fitted, points, options={"optim": "cdist"})
    assert "CDist" in {node.op_type for node in model.graph.node}
    (got,) = edgeinfer.InferenceSession(model).run(None, {"X": -points})
    np.testing.assert_allclose(got.ravel(), fitted.predict(-points), atol=1e-5)
