"""Execution providers. There is one."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

CPU = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def warn_of_other_providers(providers: Sequence[Any] | None) -> None:
    """Each is a name, or a name and its options."""
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider if isinstance(provider, str) else provider[0]
        if name != CPU:
            warnings.warn(f"the provider '{name}' is not available, so edgeinfer uses {CPU}", stacklevel=3)
