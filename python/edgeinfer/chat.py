"""Chats with a language model: python -m edgeinfer.chat FOLDER. It needs the extra `edgeinfer[text]`."""

from __future__ import annotations

import argparse
import importlib
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from ._errors import Error
from .generator import Generator

__all__ = ["Chat", "load_tokenizer"]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise Error(f"{path}: it is not a JSON object ({error}); download it again") from None


def _import(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Error(f"text needs the package {error.name}; run: pip install 'edgeinfer[text]'") from None


def load_tokenizer(path: str | Path) -> Any:
    """A tokenizer.json, ready to encode and decode under any version of `tokenizers`. It neither pads nor cuts."""
    tokenizers = _import("tokenizers")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
    except Exception as error:  # It raises nothing more specific.
        raise Error(f"{path}: {error}; copy it from the model's repository") from None
    if hasattr(tokenizer, "compile"):  # From version 1 on.
        tokenizer.truncation = tokenizer.padding = None
        return tokenizer.compile()
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _refuse(message: str) -> NoReturn:
    raise Error(f"the chat template refuses this conversation: {message}")


class _Text:
    """The tokenizer and the chat template that lie beside a model."""

    def __init__(self, model: Path) -> None:
        jinja2 = _import("jinja2")
        if not model.exists():
            raise Error(f"{model}: there is no such folder or file; check the path")
        folder = model if model.is_dir() else model.absolute().parent
        if folder.name == "onnx" and not (folder / "tokenizer.json").exists():
            folder = folder.absolute().parent
        self.tokenizer = load_tokenizer(folder / "tokenizer.json")
        config = {**_read_json(folder / "special_tokens_map.json"), **_read_json(folder / "tokenizer_config.json")}
        self._special = {
            name: value.get("content") if isinstance(value, dict) else value
            for name, value in config.items()
            if name.endswith("_token") and isinstance(value, (dict, str))
        }
        self.end_token = self.tokenizer.token_to_id(self._special.get("eos_token") or "")

        source = _read_json(folder / "chat_template.json").get("chat_template", config.get("chat_template"))
        if (folder / "chat_template.jinja").exists():
            source = (folder / "chat_template.jinja").read_text("utf-8")
        if isinstance(source, list):
            source = next((entry["template"] for entry in source if entry["name"] == "default"), None)
        # Templates are written for these settings of Hugging Face's transformers.
        environment = _import("jinja2.sandbox").ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.globals.update(raise_exception=_refuse, strftime_now=time.strftime)
        environment.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False, **options})
        self._template_error = jinja2.TemplateError
        self._folder = folder
        try:
            # These marks only say which tokens training learns from.
            marks = r"\{%(-?)\s*(end)?generation\s*(-?)%\}"
            source = source and re.sub(marks, lambda m: f"{{%{m[1]} {'endif' if m[2] else 'if true'} {m[3]}%}}", source)
            self.template = environment.from_string(source) if source else None
        except jinja2.TemplateError as error:
            raise Error(f"{folder}: its chat template cannot be read: {error}") from None

    def encode(self, messages: list[dict[str, str]]) -> list[int]:
        if self.template is None:
            return list(self.tokenizer.encode("".join(message["content"] for message in messages)).ids)
        try:
            text = self.template.render(messages=messages, add_generation_prompt=True, **self._special)
        except self._template_error as error:
            raise Error(f"{self._folder}: its chat template fails: {error}") from None
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, before: list[int], tokens: Iterable[int]) -> Iterator[str]:
        """A character may span tokens, and a token's leading space shows only after another token."""
        window, shown = list(before), len(self.tokenizer.decode(before))
        given = len(window)
        for token in tokens:
            window.append(token)
            text = self.tokenizer.decode(window)
            if len(text) > shown and not text.endswith("\ufffd"):
                yield text[shown:]
                window = window[given:]
                given, shown = len(window), len(self.tokenizer.decode(window))
        if rest := self.tokenizer.decode(window)[shown:]:
            yield rest


class Chat:
    """A conversation. When it leaves no room for an answer in the context, its oldest turns are dropped."""

    def __init__(self, model: str | Path, threads: int = 0, *, context: int = 0, system: str | None = None) -> None:
        self._text = _Text(Path(model))
        self._generator = Generator(model, threads, context=context)
        self._system = [{"role": "system", "content": system}] if system else []
        self._turns: list[dict[str, str]] = []
        self.summary = ""  # Of the latest answer: its tokens, and their speed.

    def reply(self, text: str, max_new_tokens: int = 512, **sampling: Any) -> Iterator[str]:
        """Gives the answer piece by piece. `sampling` is passed on to `Generator.generate`."""
        context = self._generator.context
        turns = [*self._turns, {"role": "user", "content": text}]
        prompt = self._text.encode(self._system + turns)
        while len(turns) > 1 and len(prompt) + min(max_new_tokens, context // 4) > context:
            turns = turns[2:]
            prompt = self._text.encode(self._system + turns)
        limit = min(max_new_tokens, max(context + 1 - len(prompt), 1))
        times = [time.perf_counter()]
        tokens = self._generator.generate(prompt, limit, **sampling)

        def timed() -> Iterator[int]:
            for token in tokens:
                if token == self._text.end_token:
                    return
                times.append(time.perf_counter())
                yield token

        answer = {"role": "assistant", "content": ""}
        self._turns = [*turns, answer]
        try:
            for piece in self._text.decode(prompt[-1:] if self._text.template is None else [], timed()):
                answer["content"] += piece
                yield piece
        finally:
            count = len(times) - 1
            first = (times[1] if count else time.perf_counter()) - times[0]
            speed = (count - 1) / (times[-1] - times[1]) if count > 1 else count / first
            cut = "" if count < limit else " (the limit)" if limit == max_new_tokens else " (the context is full)"
            self.summary = (
                f"read {len(prompt) - self._generator.reused_tokens} tokens in {first:.2f} s, "
                f"wrote {count}{cut} at {speed:.1f} tokens per second"
            )


def _prompts(given: str | None) -> Iterator[str]:
    if given is not None:
        yield given
        return
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        if line.strip():
            yield line


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m edgeinfer.chat", description="Chats with a language model.")
    parser.add_argument("model", metavar="FOLDER", help="an export with its tokenizer.json, or an ONNX file in one")
    parser.add_argument("--prompt", metavar="TEXT", help="answer this and stop (default: answer each line of input)")
    parser.add_argument("--system", metavar="TEXT", help="the instruction that opens the conversation")
    parser.add_argument("--temperature", metavar="X", type=float, default=0, help="default: 0, the best token")
    parser.add_argument("--top-k", metavar="N", type=int, default=0, help="draw among this many tokens")
    parser.add_argument("--top-p", metavar="X", type=float, default=1, help="draw among tokens of this share")
    parser.add_argument("--repetition-penalty", metavar="X", type=float, default=1, help="above 1 discourages repeats")
    parser.add_argument("--seed", metavar="N", type=int, help="makes drawing repeatable")
    parser.add_argument("--max-new-tokens", metavar="N", type=int, default=512, help="per answer (default: 512)")
    parser.add_argument("--context", metavar="N", type=int, default=0, help="in tokens (default: the model's)")
    parser.add_argument("--threads", metavar="N", type=int, default=0, help="default: every usable core")
    options = vars(parser.parse_args(arguments))
    try:
        chat = Chat(options.pop("model"), **{name: options.pop(name) for name in ("threads", "context", "system")})
        for prompt in _prompts(options.pop("prompt")):
            for piece in chat.reply(prompt, **options):
                print(piece, end="", flush=True)
            print(flush=True)
            print(chat.summary, file=sys.stderr)
    except Error as error:
        print(f"edgeinfer.chat: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130
    except BrokenPipeError:
        sys.stdout = None  # Otherwise Python flushes it again, and complains.
        return 141
    return 0


if __name__ == "__main__":
    sys.exit(main())
