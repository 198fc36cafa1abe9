"""A voice assistant: Silero hears speech, Whisper transcribes it, a language model answers, and Piper speaks.

It reads 16-bit mono sound at 16 kHz from standard input, and writes the answers as 16-bit mono sound at the voice's
rate. docs/language-models.md says where the models come from. It needs `edgeinfer[text]` and the program espeak-ng.

  arecord -q -t raw -f S16_LE -r 16000 |
    python assistant.py silero_vad.onnx whisper/ smollm2/ voice.onnx | aplay -q -t raw -f S16_LE -r 22050
"""

import argparse
import json
import os
import re
import select
import stat
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import edgeinfer
from edgeinfer.chat import Chat, load_tokenizer

Sound = np.ndarray[Any, Any]
RATE = 16000
INSTRUCTION = "You are a voice assistant. Answer in one or two short sentences."


class Listener:
    """Cuts a stream into utterances, with Silero VAD version 5."""

    CHUNK, CONTEXT = 512, 64  # In samples. The model also takes the end of the chunk before.
    LEAD, PAUSE, LONGEST = 10, 25, 900  # In chunks of 32 ms. Whisper takes at most 30 seconds.

    def __init__(self, model: Path) -> None:
        self._session = edgeinfer.InferenceSession(model)

    def utterances(self) -> Iterator[Sound]:
        feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE)}
        before: deque[Sound] = deque([np.zeros(self.CHUNK, np.float32)], self.LEAD)
        speech: list[Sound] = []
        silent = 0
        while len(data := sys.stdin.buffer.read(2 * self.CHUNK)) == 2 * self.CHUNK:
            chunk = np.frombuffer(data, "<i2").astype(np.float32) / 32768
            feed["input"] = np.concatenate([before[-1][-self.CONTEXT :], chunk])[None]
            chance, feed["state"] = self._session.run(None, feed)
            silent = 0 if chance.item() > 0.5 else silent + 1
            if speech or not silent:
                speech += [chunk] if speech else [*before, chunk]
            before.append(chunk)
            if speech and (silent == self.PAUSE or len(speech) == self.LONGEST):
                yield np.concatenate(speech)
                speech = []
        if speech:
            yield np.concatenate(speech)


def log_mel(sound: Sound, bands: int) -> Sound:
    """Whisper's input: 30 seconds in 3000 frames, on Slaney's mel scale, which is linear below 1 kHz."""
    padded = np.pad(np.pad(sound, (0, 30 * RATE - len(sound))), 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:3000]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))[:, None]
    low, peak, high, hertz = edges[:-2], edges[1:-1], edges[2:], np.linspace(0, RATE / 2, 201)
    filters = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(0) * 2 / (high - low)
    levels = np.log10((filters @ power.T).clip(1e-10))
    return np.asarray((levels.clip(levels.max() - 8) + 4) / 4, np.float32)[None]


class Transcriber:
    """An English-only Whisper, in its 8-bit form."""

    def __init__(self, folder: Path) -> None:
        self._encoder = edgeinfer.InferenceSession(folder / "onnx/encoder_model_quantized.onnx")
        self._decoder = edgeinfer.Generator(folder / "onnx/decoder_model_merged_quantized.onnx")
        self._tokenizer = load_tokenizer(folder / "tokenizer.json")
        self._bands = json.loads((folder / "config.json").read_text())["num_mel_bins"]

    def transcribe(self, sound: Sound) -> str:
        (states,) = self._encoder.run(["last_hidden_state"], {"input_features": log_mel(sound, self._bands)})
        start = [self._tokenizer.token_to_id(token) for token in ("<|startoftranscript|>", "<|notimestamps|>")]
        tokens = self._decoder.generate(start, 200, inputs={"encoder_hidden_states": states})
        return str(self._tokenizer.decode(list(tokens))).strip()


class Speaker:
    """A Piper voice of one speaker."""

    def __init__(self, model: Path) -> None:
        self._session = edgeinfer.InferenceSession(model)
        self._config = json.loads(Path(f"{model}.json").read_text("utf-8"))
        self.rate: int = self._config["audio"]["sample_rate"]

    def speak(self, sentence: str) -> Sound:
        command = ["espeak-ng", "-q", "--ipa", "--stdin", "-v", self._config["espeak"]["voice"]]
        clauses = subprocess.run(command, input=sentence, capture_output=True, encoding="utf-8", check=True).stdout
        ending = sentence[-1] if sentence[-1] in "!?" else "."
        phonemes = ", ".join(filter(None, map(str.strip, clauses.splitlines()))) + ending
        table = self._config["phoneme_id_map"]
        ids = [i for symbol in f"^{phonemes}" if symbol in table for i in table[symbol] + table["_"]] + table["$"]
        scales = [self._config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
        feed = {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.array(scales, np.float32)}
        return np.ravel(self._session.run(None, feed)[0])


def sentences(pieces: Iterable[str]) -> Iterator[str]:
    """So that speaking starts before the answer is complete."""
    text = ""
    for piece in pieces:
        *whole, text = re.split(r"(?<=[.!?])\s+", text + piece)
        yield from filter(None, map(str.strip, whole))
    if text.strip():
        yield text.strip()


def ignore_microphone(until: float) -> None:
    """It would hear its own answer. A file is read to its end all the same."""
    if stat.S_ISREG(os.fstat(0).st_mode):
        return
    while select.select([0], [], [], max(until - time.monotonic(), 0))[0] and sys.stdin.buffer.read(2 * Listener.CHUNK):
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("silero", "whisper", "language_model", "piper"):
        parser.add_argument(name, type=Path)
    paths = parser.parse_args()
    listener, transcriber, speaker = Listener(paths.silero), Transcriber(paths.whisper), Speaker(paths.piper)
    chat = Chat(paths.language_model, context=512, system=INSTRUCTION)
    for utterance in listener.utterances():
        if not (question := transcriber.transcribe(utterance)):
            continue
        print(f"> {question}", file=sys.stderr)
        spoken_by = time.monotonic()
        for sentence in sentences(chat.reply(question, 80)):
            print(sentence, file=sys.stderr)
            sound = speaker.speak(sentence)
            spoken_by = max(spoken_by, time.monotonic()) + len(sound) / speaker.rate
            sys.stdout.buffer.write((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())
            sys.stdout.buffer.flush()
        ignore_microphone(spoken_by)


if __name__ == "__main__":
    main()
