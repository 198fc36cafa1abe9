"""edgeinfer.Generator on tiny models from the real exporters, with ONNX Runtime as the judge."""

import json
import shutil

import numpy as np
import pytest

import edgeinfer
import onnx
from support.generation import MODELS, greedy
from support.onnx_models import judge, random_floats
from support.program import Program

DECODERS = ["llama", "gemma2", "gpt2", "opt", "genai_llama"]
LLAMA = MODELS / "llama"


def prompt_of(count, seed=0):
    return np.random.default_rng(seed).integers(3, 64, count).tolist()


def endless(generator, prompt, count, **options):
    return list(generator.generate(prompt, count, stop_tokens=[], **options))


@pytest.mark.parametrize("name", DECODERS)
def test_greedy_tokens_are_those_of_onnx_runtime(name):
    generator, peer = edgeinfer.Generator(MODELS / name, threads=2), judge(MODELS / name / "model.onnx")
    # The last takes two pieces, and its cache grows during the answer.
    for count in (1, 7, 250):
        prompt = prompt_of(count, count)
        assert endless(generator, prompt, 24) == greedy(peer, prompt, 24)


@pytest.mark.parametrize("name", DECODERS)
def test_a_session_still_takes_caches_as_arrays(name):
    path = MODELS / name / "model.onnx"
    assert greedy(edgeinfer.InferenceSession(path), prompt_of(20), 8) == greedy(judge(path), prompt_of(20), 8)


@pytest.mark.parametrize("name", DECODERS)
def test_bench_times_a_prompt_and_tokens_on_fast_kernels(name):
    result = Program("host").json("bench", MODELS / name, "--prompt-tokens", 9, "--runs", 3, "--profile")
    assert result["cache_in_place"] and result["prompt_tokens"] == 9 and result["prompt_ms"] > 0
    assert [step["kernel"] for step in result["profile"]].count("tiles/attention") == 2


def test_a_merged_export_takes_the_output_of_its_encoder():
    folder = MODELS / "whisper_merged"
    generator = edgeinfer.Generator(folder)
    with pytest.raises(edgeinfer.Error, match="encoder_hidden_states"):
        endless(generator, [1], 1)
    for seed in (0, 1):
        inputs = {"encoder_hidden_states": random_floats(1, 11, 16, seed=seed)}
        wanted = greedy(judge(folder / "model.onnx"), [1, 5, 9], 12, **inputs)
        assert endless(generator, [1, 5, 9], 12, inputs=inputs) == wanted
        assert greedy(edgeinfer.InferenceSession(folder / "model.onnx"), [1, 5, 9], 12, **inputs) == wanted


def test_a_cache_that_something_else_reads_is_copied(tmp_path):
    model = onnx.load(LLAMA / "model.onnx")
    last = next(node for node in model.graph.node if "logits" in node.output)
    last.output[0] = "plain"
    model.graph.node.append(onnx.helper.make_node("ReduceMean", ["present.0.key"], ["mean"], keepdims=0))
    model.graph.node.append(onnx.helper.make_node("Add", ["plain", "mean"], ["logits"]))
    onnx.save(model, tmp_path / "model.onnx")
    generator, peer = edgeinfer.Generator(tmp_path), judge(tmp_path / "model.onnx")
    for prompt in (prompt_of(140), prompt_of(140)[:50]):
        assert endless(generator, prompt, 6) == greedy(peer, prompt, 6)


def test_a_model_from_memory_needs_no_configuration():
    generator = edgeinfer.Generator((LLAMA / "model.onnx").read_bytes())
    assert generator.context == 2048
    assert endless(generator, np.array([prompt_of(9)]), 9) == greedy(judge(LLAMA / "model.onnx"), prompt_of(9), 9)


@pytest.mark.parametrize("name", ["llama", "genai_llama"])
def test_a_conversation_reuses_the_cache(name):
    generator, peer = edgeinfer.Generator(MODELS / name), judge(MODELS / name / "model.onnx")
    first = prompt_of(30)
    longer = first + endless(generator, first, 5) + prompt_of(4, 1)
    assert endless(generator, longer, 5) == greedy(peer, longer, 5)
    assert generator.reused_tokens == 34
    edited = [*first[:12], 1, *first[13:]]
    assert endless(generator, edited, 5) == greedy(peer, edited, 5)
    assert generator.reused_tokens == 12


def test_stop_tokens_come_from_the_configuration_or_the_caller(tmp_path):
    shutil.copytree(LLAMA, tmp_path, dirs_exist_ok=True)
    tokens = endless(edgeinfer.Generator(LLAMA), prompt_of(5), 9)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [70, tokens[4]]}))
    generator = edgeinfer.Generator(tmp_path)
    assert list(generator.generate(prompt_of(5))) == tokens[: tokens.index(tokens[4])]
    assert list(generator.generate(prompt_of(5), stop_tokens=[tokens[1]])) == tokens[: tokens.index(tokens[1])]
    assert list(generator.generate(prompt_of(5), 0)) == []


def test_a_seed_repeats_a_drawn_answer():
    generator = edgeinfer.Generator(LLAMA)
    first, again, other = (endless(generator, [5], 20, temperature=2, top_p=0.95, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert endless(generator, [5], 20, temperature=2, top_k=1) == endless(generator, [5], 20)
    assert len(set(endless(generator, [5], 10, repetition_penalty=1000))) == 10


@pytest.mark.parametrize("name", DECODERS)
def test_a_full_context_is_an_error_after_right_tokens(name):
    generator, prompt, tokens = edgeinfer.Generator(MODELS / name), prompt_of(317), []
    with pytest.raises(edgeinfer.Error, match="context of 320 tokens is full"):
        tokens.extend(generator.generate(prompt, None, stop_tokens=[]))
    assert tokens == greedy(judge(MODELS / name / "model.onnx"), prompt, 4)


def test_cancelling_ends_only_that_answer():
    generator = edgeinfer.Generator(LLAMA)
    wanted = endless(generator, [5], 4)
    answer = generator.generate([5], stop_tokens=[])
    assert next(answer) == wanted[0]
    generator.cancel()
    with pytest.raises(edgeinfer.Cancelled):
        next(answer)
    overtaken = generator.generate([6])
    assert endless(generator, [5], 4) == wanted
    with pytest.raises(edgeinfer.Error, match="a later generate"):
        next(overtaken)


@pytest.mark.parametrize(
    ("ids", "options", "words"),
    [
        ([], {}, "prompt is empty"),
        ("Hello", {}, "not text"),
        ([[1], [2]], {}, "one sequence"),
        ([64], {}, "not in its vocabulary of 64"),
        ([-1], {}, "not in its vocabulary"),
        ([1] * 321, {}, "the context holds 320"),
        ([1], {"temperature": -1}, "temperature"),
        ([1], {"top_p": 0}, "top_p"),
        ([1], {"inputs": {"input_ids": [[1]]}}, "not an input to give"),
    ],
)
def test_bad_arguments_are_refused_at_once(ids, options, words):
    with pytest.raises(edgeinfer.InvalidArgument, match=words):
        edgeinfer.Generator(LLAMA).generate(ids, **options)


def test_other_models_and_folders_are_refused(tmp_path):
    with pytest.raises(edgeinfer.Error, match="not a language model"):
        edgeinfer.Generator(MODELS.parents[2] / "examples/fashion")
    with pytest.raises(edgeinfer.Error, match="holds no .onnx file"):
        edgeinfer.Generator(tmp_path)
