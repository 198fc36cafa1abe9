"""The usual Python loop over a session, with the caches as arrays. On ONNX Runtime it judges the generator."""

from pathlib import Path

import numpy as np

MODELS = Path(__file__).parents[1] / "generate/models"
NUMPY_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


def scores_of(session, prompt, follow, **others):
    """The scores after the prompt, and then after each token that follow(scores) gives, until that is None."""
    inputs = {port.name: port for port in session.get_inputs()}
    names = [port.name for port in session.get_outputs()]
    feed = dict(others)
    for name, port in inputs.items():
        if name.startswith("past"):
            shape = [1, *(size if isinstance(size, int) else 0 for size in port.shape[1:])]
            feed[name] = np.zeros(shape, NUMPY_TYPES[port.type])
    fresh, start = list(prompt), 0
    while True:
        positions = np.arange(start, start + len(fresh))
        known = {
            "input_ids": np.array([fresh]),
            "attention_mask": np.ones((1, start + len(fresh)), np.int64),
            "position_ids": positions[None],
            "cache_position": positions,
            "use_cache_branch": np.array([start > 0]),
        }
        feed |= {name: value for name, value in known.items() if name in inputs}
        results = dict(zip(names, session.run(None, feed), strict=True))
        for name, value in results.items():
            if name.startswith("present") and (start == 0 or "encoder" not in name):
                feed[name.replace("present", "past_key_values")] = value
        yield results["logits"][0, -1]
        token = follow(results["logits"][0, -1])
        if token is None:
            return
        fresh, start = [token], start + len(fresh)


def greedy(session, prompt, count, **others):
    scores = scores_of(session, prompt, lambda last: int(last.argmax()), **others)
    return [int(next(scores).argmax()) for _ in range(count)]
