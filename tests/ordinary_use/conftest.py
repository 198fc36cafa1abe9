"""What ordinary use must give: no lost file, no silently wrong answer, no refusal of an everyday input.

Each test is one example of a kind of fault. A warning beside a wrong answer does not pass, and a refusal (status 1 or
2, with the cause) passes only where the test's name allows it.
"""

import pytest


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    """File names are relative, so that no message holds the test's own name."""
    monkeypatch.chdir(tmp_path)
