"""What onnxoptimizer and onnx-simplifier call our passes."""

from __future__ import annotations

from ._config import own_passes

_ALIASES = {
    "eliminate_common_subexpression": "eliminate-common-subexpressions",
    "eliminate_deadend": "eliminate-dead-nodes",
    "eliminate_duplicate_initializer": "merge-duplicate-initializers",
    "eliminate_if_with_const_cond": "inline-constant-if",
    "eliminate_nop_cast": "eliminate-noop-cast",
    "eliminate_nop_dropout": "eliminate-dropout",
    "eliminate_nop_expand": "eliminate-noop-expand",
    "eliminate_nop_flatten": "eliminate-noop-reshape",
    "eliminate_nop_pad": "eliminate-noop-pad",
    "eliminate_nop_reshape": "eliminate-noop-reshape",
    "eliminate_nop_transpose": "eliminate-noop-transpose",
    "eliminate_nop_with_unit": "eliminate-noop-arithmetic",
    "eliminate_shape_gather": "fold-shapes",
    "eliminate_shape_op": "fold-shapes",
    "eliminate_slice_after_shape": "fold-shapes",
    "eliminate_unused_initializer": "eliminate-unused-initializers",
    "extract_constant_to_initializer": "extract-constants",
    "fuse_add_bias_into_conv": "fuse-bias",
    "fuse_bn_into_conv": "fuse-batch-norm",
    "fuse_consecutive_concats": "merge-concats",
    "fuse_consecutive_slices": "merge-slices",
    "fuse_consecutive_squeezes": "merge-reshapes",
    "fuse_consecutive_transposes": "merge-transposes",
    "fuse_consecutive_unsqueezes": "merge-reshapes",
    "fuse_matmul_add_bias_into_gemm": "fuse-matmul-add",
}


def get_available_passes() -> list[str]:
    """Every name that `optimize` and `simplify` know: edgeinfer's own, and then onnxoptimizer's."""
    return own_passes() + list(_ALIASES)


def find_pass(name: str) -> str | None:
    """Our name for a pass, if we have it. Hyphens and underscores count alike."""
    own = name.replace("_", "-")
    return own if own in own_passes() else _ALIASES.get(name.replace("-", "_"))
