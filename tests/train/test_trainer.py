"""edgeinfer.Trainer's options and errors. NumPy is the judge."""

import numpy as np
import pytest

import edgeinfer
import onnx
from edgeinfer import SGD, AdamW, Schedule, Trainer
from onnx import numpy_helper
from support.onnx_models import judge, operators_in, random_floats, save_model

X, W, LABELS = random_floats(6, 4), random_floats(4, 3), np.array([0, 2, 1, 1, 0, 2])


def linear(tmp_path, ending="Identity", name="model.onnx"):
    text = f"g (float[N,4] x) => (float[N,3] y) {{ s = MatMul(x, w)  y = {ending}(s) }}"
    return save_model(tmp_path / name, text, weights={"w": W})


def cross_entropy(w, x=X, labels=LABELS):
    """The loss and its gradient."""
    scores = x.astype(float) @ w
    shares = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    return -np.log(shares[np.arange(len(x)), labels]).mean(), x.T @ (shares - np.eye(3)[labels]) / len(x)


@pytest.mark.parametrize("ending", ["Identity", "Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    "labels", [LABELS, LABELS.astype(np.int32), LABELS.astype(np.uint8)[:, None], list(LABELS * 1.0)]
)
def test_cross_entropy_is_of_the_scores_before_a_softmax(tmp_path, ending, labels):
    trainer = Trainer(linear(tmp_path, ending))
    np.testing.assert_allclose(trainer.gradients({"x": X}, labels)["w"], cross_entropy(W)[1], atol=1e-6)
    assert trainer.evaluate({"x": X}, labels) == pytest.approx(cross_entropy(W)[0], rel=1e-5)
    assert trainer.steps == 0 and np.array_equal(trainer.weights()["w"], W)


def test_the_loss_is_of_the_probabilities_that_follow_a_label(tmp_path):
    text = """g (float[N,4] x) => (int64[N] label, seq(map(int64, float)) shares) {
        s = MatMul(x, w)  p = Softmax(s)  label = ArgMax<axis=1, keepdims=0>(p)
        shares = ai.onnx.ml.ZipMap<classlabels_int64s=[0,1,2]>(p) }"""
    model = save_model(tmp_path / "model.onnx", text, '"" : 17, "ai.onnx.ml" : 1', {"w": W})
    np.testing.assert_allclose(Trainer(model).gradients({"x": X}, LABELS)["w"], cross_entropy(W)[1], atol=1e-6)


def test_ignored_labels_do_not_count(tmp_path):
    labels = np.where(np.arange(6) < 4, LABELS, -100)
    assert Trainer(linear(tmp_path)).step({"x": X}, labels) == pytest.approx(cross_entropy(W, X[:4], LABELS[:4])[0])


def test_bce_is_of_the_scores_before_a_sigmoid(tmp_path):
    target = np.eye(3)[LABELS]
    gradient = Trainer(linear(tmp_path, "Sigmoid"), "bce_with_logits").gradients({"x": X}, target)["w"]
    np.testing.assert_allclose(gradient, X.T @ (1 / (1 + np.exp(-X @ W)) - target) / target.size, atol=1e-6)


@pytest.mark.parametrize(
    ("decay", "factors"),
    [
        ("linear", [0.5, 1, 1, 0.75, 0.5, 0.25, 0]),
        ("cosine", [0.5, 1, 1, 0.85355, 0.5, 0.14645, 0]),
        ("none", [0.5, 1, 1, 1]),
    ],
)
def test_schedule_and_clipping(tmp_path, decay, factors):
    trainer = Trainer(linear(tmp_path), optimizer=SGD(0.5), max_gradient_norm=0.1, schedule=Schedule(2, 6, decay))
    w = W.astype(float)
    for factor in factors:
        trainer.step({"x": X}, LABELS)
        gradient = cross_entropy(w)[1]
        assert np.linalg.norm(gradient) > 0.1
        w = w - 0.5 * factor * gradient * 0.1 / np.linalg.norm(gradient)
        np.testing.assert_allclose(trainer.weights()["w"], w, atol=2e-6)


@pytest.mark.parametrize(
    ("inputs", "target", "words"),
    [
        ({"x": X}, LABELS + 1, "label 3 of item 1 is out of range: the model has 3 classes"),
        ({"x": X}, LABELS - 1, "label -1 of item 0"),
        ({"x": X}, LABELS + 0.5, "takes class numbers"),
        ({"x": X}, LABELS[:5], r"the target has shape \[5\], but the output \[6,3\] needs \[6\]"),
        ({"x": X}, np.eye(3)[LABELS], "a class number for each item"),
        ({"x": X[:0]}, LABELS[:0], "the batch is empty"),
        ({"x": X[:, :3]}, LABELS, "input 'x' must be float32"),
        ({"z": X}, LABELS, r"inputs are \['x'\]"),
        ({"x": X}, None, "the target is missing"),
        ({"x": X * np.nan}, LABELS, "the loss is NaN"),
    ],
)
def test_a_step_that_fails_changes_nothing(tmp_path, inputs, target, words):
    trainer, twin = Trainer(linear(tmp_path)), Trainer(linear(tmp_path, name="twin.onnx"))
    for each in (trainer, twin):
        each.step({"x": X}, LABELS)
    with pytest.raises(edgeinfer.Error, match=words):
        trainer.step(inputs, target)
    assert trainer.step({"x": X}, LABELS) == twin.step({"x": X}, LABELS)
    np.testing.assert_equal(trainer.weights(), twin.weights())


def test_a_transposed_target_is_refused(tmp_path):
    with pytest.raises(edgeinfer.InvalidArgument, match=r"shape \[3,6\]"):
        Trainer(linear(tmp_path), "mse").step({"x": X}, np.zeros((3, 6)))


def test_an_infinite_gradient_of_a_finite_loss_is_not_applied(tmp_path):
    text = "g (float[N,4] x) => (float[N,3] y) { s = MatMul(x, w)  a = Abs(s)  y = Sqrt(a) }"
    trainer = Trainer(save_model(tmp_path / "model.onnx", text, weights={"w": W}))
    with pytest.raises(edgeinfer.Error, match="a gradient is NaN or infinite"):
        trainer.step({"x": X * 0}, LABELS)
    assert np.array_equal(trainer.weights()["w"], W)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "hinge"}, "loss must be one of"),
        ({"batch_norm": True}, "batch_norm must be one of"),
        ({"optimizer": AdamW(-1)}, "learning rate must be 0 or more"),
        ({"optimizer": AdamW(betas=(0.9, 1))}, "a beta must lie in"),
        ({"trainable": ["v"]}, "model.onnx: it has no weight 'v'"),
        ({"trainable": []}, "no float32 weight to train"),
        ({"schedule": Schedule(5, 5)}, "more than the 5 of the warm-up"),
    ],
)
def test_bad_options(tmp_path, options, words):
    with pytest.raises(edgeinfer.Error, match=words):
        Trainer(linear(tmp_path), **options)


def in_training_mode(tmp_path, opset):
    norm = "n, m, v = BatchNormalization<training_mode=1>" if opset >= 14 else "n, m, v, sm, sv = BatchNormalization"
    text = f"""g (float[N,4] x) => (float[N,3] y) {{
        ratio = Constant<value = float {{0.5}}>()  on = Constant<value = bool {{1}}>()
        {norm}(x, scale, bias, mean, variance)  d, mask = Dropout(n, ratio, on)  y = MatMul(d, w) }}"""
    ones = np.ones(4, np.float32)
    weights = {"w": W, "scale": ones * 2, "bias": ones / 2, "mean": ones * 0, "variance": ones}
    return save_model(tmp_path / "model.onnx", text, f'"" : {opset}', weights)


@pytest.mark.parametrize("opset", [12, 17])
@pytest.mark.parametrize("mode", ["frozen", "train", "as_exported"])
def test_an_export_in_training_mode_is_saved_for_inference(tmp_path, opset, mode):
    trainer = Trainer(in_training_mode(tmp_path, opset), "mse", batch_norm=mode)
    target = np.zeros((6, 3))
    trainer.step({"x": X}, target)
    share = 0 if mode == "frozen" else 0.1
    np.testing.assert_allclose(trainer.weights()["mean"], share * X.mean(0), atol=1e-6)
    np.testing.assert_allclose(trainer.weights()["variance"], 1 - share + share * X.var(0, ddof=1), atol=1e-6)
    trainer.export(tmp_path / "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    assert operators_in(tmp_path / "out.onnx") == {"BatchNormalization", "MatMul"}
    outputs = judge(tmp_path / "out.onnx").run(None, {"x": X})[0]
    assert trainer.evaluate({"x": X}, target) == pytest.approx(np.mean(outputs**2), rel=1e-5)


@pytest.mark.parametrize("opset", [12, 17])
def test_a_checkpoint_keeps_the_random_state_and_the_schedule(tmp_path, opset):
    def trainer(seed):
        return Trainer(tmp_path / "model.onnx", batch_norm="as_exported", schedule=Schedule(2, 8), seed=seed)

    def losses(each, steps):
        return [each.step({"x": X}, LABELS) for _ in range(steps)]

    model = in_training_mode(tmp_path, opset)
    unbroken, broken, other = trainer(1), trainer(1), trainer(2)
    first = losses(broken, 3)
    broken.gradients({"x": X}, LABELS)
    broken.save_checkpoint(tmp_path / "checkpoint")
    model.unlink()
    resumed = Trainer.resume(tmp_path / "checkpoint")
    assert first + losses(resumed, 3) == losses(unbroken, 6) != losses(other, 6)
    np.testing.assert_equal(resumed.weights(), unbroken.weights())
    resumed.save_checkpoint(tmp_path / "checkpoint")


def test_a_damaged_checkpoint_is_refused(tmp_path):
    trainer, path = Trainer(linear(tmp_path)), tmp_path / "checkpoint"
    trainer.step({"x": X}, LABELS)
    trainer.save_checkpoint(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 3):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x80]) + whole[at + 1 :]):
            path.write_bytes(content)
            with pytest.raises(edgeinfer.Error, match="checkpoint: .*(damaged|not a checkpoint|format version)"):
                Trainer.resume(path, threads=1)


def test_nothing_replaces_the_model(tmp_path):
    model = linear(tmp_path)
    before, trainer = model.read_bytes(), Trainer(model)
    for write in (trainer.export, trainer.save_checkpoint):
        with pytest.raises(edgeinfer.Error, match="read from this file"):
            write(model)
    assert model.read_bytes() == before


def test_which_tensors_count_as_learned(tmp_path):
    text = """g (float[N,4] x) => (float[N,3] y) {
        held = Constant<value = float[3,3] {1,0,0,0,1,0,0,0,1}>()  held_bias = Constant<value = float[3] {1,2,3}>()
        fixed = Constant<value = float[3] {1,2,3}>()
        a = Mul(x, input_gain)  t = Transpose(w)  b = MatMul(a, t)  c = Add(b, mask)  d = Mul(c, gain)  e = Mul(d, half)
        f = MatMul(e, held)  g = Add(f, held_bias)  ones = Constant<value = float[3] {1,1,1}>()
        h = LayerNormalization(g, ones)  y = Mul(h, fixed) }"""
    weights = {"input_gain": X[0], "w": W.T, "mask": np.float32([0, 0, -1e9]), "gain": W[0], "half": np.float32(0.5)}
    trainer = Trainer(save_model(tmp_path / "model.onnx", text, weights=weights))
    assert list(trainer.weights()) == ["w", "gain", "held", "held_bias"]


def test_weights_that_pytorch_stored_once_are_trained_apart(tmp_path):
    text = "g (float[N,4] x) => (float[N,3] y) { v = Identity(w)  a = MatMul(x, w)  b = MatMul(x, v)  y = Sub(a, b) }"
    model = onnx.load(save_model(tmp_path / "model.onnx", text, weights={"w": W}))
    assert not Trainer(model).gradients({"x": X}, LABELS)["w"].any()
    model.producer_name = "pytorch"
    gradients = Trainer(model).gradients({"x": X}, LABELS)
    assert gradients["w"].any() and np.array_equal(gradients["w"], -gradients["v"])


@pytest.mark.parametrize("ir_version", [3, 8])
def test_initializers_that_are_also_inputs(tmp_path, ir_version):
    text = """g (float[N,4] x, float[4,3] w) => (float[N,3] y) {
        b = Constant<value = float[3] {0,0,0}>()  y = Gemm(x, w, b) }"""
    model = onnx.load(save_model(tmp_path / "model.onnx", text, '"" : 8', {"w": W}))
    model.ir_version = ir_version
    trainer = Trainer(model, optimizer=SGD(1))
    trainer.step({"x": X}, LABELS)
    trainer.export(tmp_path / "out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    saved = {t.name: numpy_helper.to_array(t) for t in onnx.load(tmp_path / "out.onnx").graph.initializer}
    np.testing.assert_allclose(saved["w"], W - cross_entropy(W)[1], atol=1e-6)
    assert saved["b"].any()


def test_a_file_cannot_use_the_training_operators(tmp_path):
    text = "g (float[N,4] x) => (float[N,3] y) { y = edgeinfer.Product(x, w) }"
    model = save_model(tmp_path / "model.onnx", text, '"" : 17, "edgeinfer" : 1', {"w": W})
    for load in (Trainer, edgeinfer.InferenceSession):
        with pytest.raises(edgeinfer.Error, match="does not support: edgeinfer.Product"):
            load(model)
