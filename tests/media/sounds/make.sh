#!/usr/bin/env bash
# Makes the files of this folder with the real tools: Debian 12's sox, ffmpeg, flac, lame and alsa-utils.
# Each holds 0.3 s of a 440 Hz tone at half scale. "piped" means that the tool could not seek back to state a length.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tone() { sox --no-dither -r "$1" -c "$2" -n -b 16 -t "$3" "$4" synth 0.3 sine 440 vol 0.5; }
from_pipe() { tone 8000 1 s16 - | ffmpeg -v error -f s16le -ar 8000 -i - "$@" - | cat; }
tone 8000 1 wav "$work/8000.wav"
tone 44100 2 wav "$work/44100.wav"
ffmpeg -v error -f lavfi -i color=s=16x16 -frames 1 "$work/cover.png"

tone 8000 1 wav - | cat >sox_piped.wav
sox --no-dither -r 8000 -n -b 24 -t wav - synth 2399s sine 440 vol 0.5 | cat >sox_piped_odd.wav
sox --no-dither "$work/8000.wav" -e mu-law sox_mu_law.wav
sox --no-dither "$work/8000.wav" -e a-law sox_a_law.wav
from_pipe -f wav >ffmpeg_piped.wav
from_pipe -f wav -rf64 always >ffmpeg_piped_rf64.wav
from_pipe -f flac >ffmpeg_piped.flac
from_pipe -f mp3 -b:a 48k >ffmpeg_piped.mp3
ffmpeg -v error -y -i "$work/8000.wav" -rf64 always -metadata title=Tone ffmpeg_rf64.wav
ffmpeg -v error -y -i "$work/44100.wav" -i "$work/cover.png" -map 0 -map 1 -c:v copy ffmpeg_cover.mp3
flac --silent --force --no-padding --blocksize 1024 --picture "$work/cover.png" "$work/44100.wav" -o flac_stereo.flac
lame --quiet -V 2 --tt Tone "$work/44100.wav" lame_tagged.mp3
lame --quiet -V 2 "$work/8000.wav" lame_8000.mp3
# There is no microphone, so the tone follows arecord's own header.
{ arecord --quiet -D null -f S16_LE -r 8000 || true; } | head -c 44 >arecord_piped.wav
tone 8000 1 s16 - >>arecord_piped.wav
