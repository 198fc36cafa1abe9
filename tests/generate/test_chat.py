"""python -m edgeinfer.chat, with a tokenizer of one word per token."""

import json
import os
import re
import shutil
import sys

import pytest

from edgeinfer.chat import Chat, _Text
from support.generation import MODELS, greedy
from support.onnx_models import judge
from support.program import run

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %} {{ 'w3' if m.role == 'user' else 'w4' }} {{ m.content }}{% endfor %} w4"
)


def save_tokenizer(folder, **parts):
    empty = dict.fromkeys(["truncation", "padding", "normalizer", "pre_tokenizer", "post_processor", "decoder"])
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": []} | empty | parts))


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(MODELS / "llama", tmp_path, dirs_exist_ok=True)
    model = {"type": "WordLevel", "vocab": {f"w{i}": i for i in range(64)}, "unk_token": "w0"}
    save_tokenizer(tmp_path, model=model, pre_tokenizer={"type": "WhitespaceSplit"})
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"bos_token": {"content": "w1"}, "chat_template": TEMPLATE})
    )
    (tmp_path / "config.json").write_text(json.dumps({"max_position_embeddings": 320}))
    return tmp_path


def chat(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return run([sys.executable, "-m", "edgeinfer.chat", *arguments], env=environment, **options)


def words(tokens):
    return " ".join(f"w{token}" for token in tokens)


def test_each_line_is_answered_through_the_template(folder):
    peer = judge(folder / "model.onnx")
    first = greedy(peer, [1, 3, 10, 11, 4], 6)
    second = greedy(peer, [1, 3, 10, 11, 4, *first, 3, 12, 4], 6)
    done = chat(folder, "--max-new-tokens", 6, input="w10 w11\nw12\n")
    assert done.stdout.splitlines() == [words(first), words(second)]
    assert re.search(r"read 4 tokens .* tokens per second\n$", done.stderr)
    assert chat(folder, "--max-new-tokens", 6, "--prompt", "w10 w11").stdout == words(first) + "\n"


def test_old_turns_are_dropped_when_the_context_fills(folder):
    conversation = Chat(folder, context=16)
    answers = ["".join(conversation.reply("w10 w11", 6)) for _ in range(3)]
    assert answers == [words(greedy(judge(folder / "model.onnx"), [1, 3, 10, 11, 4], 6))] * 3


def test_a_character_that_spans_tokens_is_shown_whole(folder):
    model = {"type": "BPE", "vocab": {f"<0x{i:02X}>": i for i in range(256)}, "merges": [], "byte_fallback": True}
    save_tokenizer(folder, model=model, decoder={"type": "ByteFallback"})
    assert list(_Text(folder).decode([], "a é€🙂".encode())) == list("a é€🙂")


def test_a_missing_tokenizer_is_named(folder):
    (folder / "tokenizer.json").unlink()
    message = chat(folder, "--prompt", "w5", status=1).stderr
    assert "tokenizer.json" in message and "Traceback" not in message
