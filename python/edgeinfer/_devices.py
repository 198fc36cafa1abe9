"""ONNX Runtime's ways to name a device or an allocator. The only device is the processor."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from ._errors import left_out


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise left_out(f"the device '{device_type}'", "use 'cpu'")


class OrtDevice:
    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        require_cpu(ort_device_name)
        return OrtDevice()

    def device_id(self) -> int:
        return 0

    device_type = device_vendor_id = device_mem_type = device_id


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


@dataclass(frozen=True)
class OrtMemoryInfo:
    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType

    def __post_init__(self) -> None:
        require_cpu(self.name)


class OrtArenaCfg:
    """Without effect: each session plans its own arena."""

    def __init__(self, *settings: object) -> None:
        self._settings = settings


def create_and_register_allocator(memory_info: OrtMemoryInfo, arena_config: OrtArenaCfg | None) -> None:
    """Without effect: each session plans its own arena."""
