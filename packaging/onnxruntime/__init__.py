"""edgeinfer, under the name of the package that it stands in for. This is not Microsoft's ONNX Runtime."""

import sys

import edgeinfer
from edgeinfer import *  # noqa: F403
from edgeinfer import __getattr__, capi  # noqa: F401
from edgeinfer._errors import left_out as _left_out

# The release whose API edgeinfer follows. Programs compare it, and many could not parse a local version.
__version__ = version = edgeinfer.get_version_string()
package_name = "onnxruntime"

for _module in (capi, *(getattr(capi, _name) for _name in capi.__all__)):
    sys.modules[_module.__name__.replace("edgeinfer", __name__, 1)] = _module


class _LeftOutModules:
    """The last of sys.meta_path, so that importing a module that only ONNX Runtime has says why it fails."""

    @staticmethod
    def find_spec(fullname: str, path: object, target: object = None) -> None:
        # Not ModuleNotFoundError, whose message `from package import module` would drop.
        if fullname.startswith(_LEFT_OUT):
            advice = "run such tools on a PC, or see `edgeinfer optimize` and `edgeinfer quantize`"
            raise ImportError(str(_left_out(fullname, advice)), name=fullname)


_LEFT_OUT = tuple(
    f"{__name__}.{name}" for name in ("backend", "datasets", "quantization", "tools", "training", "transformers.")
)
sys.meta_path.append(_LeftOutModules)
