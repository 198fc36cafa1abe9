"""The system's allocator failing anywhere: in our code, in the standard library, in protobuf or in XNNPACK."""

from pathlib import Path

from support.clients import Installation


def test_every_failure_is_an_error_and_the_session_goes_on(varied_model, tmp_path):
    installed = Installation("host", tmp_path / "prefix")
    program = installed.compile(Path(__file__).with_name("failing_malloc.c"), tmp_path / "client")
    failed_loads, failed_runs = map(int, installed.start(program, varied_model).split())
    assert failed_loads > 100 and failed_runs > 100
