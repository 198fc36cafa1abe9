"""edgeinfer, under the name of the package that it stands in for. This is not Microsoft's ONNX Runtime."""

import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

import edgeinfer
from edgeinfer import *  # noqa: F403
from edgeinfer import __getattr__, capi  # noqa: F401
from edgeinfer._errors import left_out as _left_out

# The release whose API edgeinfer follows. Programs compare it, and many could not parse a local version.
__version__ = version = edgeinfer.get_version_string()
package_name = "onnxruntime"

for _module in (capi, *(getattr(capi, _name) for _name in capi.__all__)):
    sys.modules[_module.__name__.replace("edgeinfer", __name__, 1)] = _module


_LEFT_OUT = [f"{__name__}.{name}" for name in ("backend", "datasets", "quantization", "tools")]


class _LeftOutModules(MetaPathFinder, Loader):
    """Finds the modules that only ONNX Runtime has, so that importing one says why it fails."""

    def find_spec(self, fullname: str, path: object, target: object = None) -> "ModuleSpec | None":
        is_left_out = fullname in _LEFT_OUT or fullname.startswith(f"{__name__}.transformers.")
        return ModuleSpec(fullname, self) if is_left_out else None

    def exec_module(self, module: ModuleType) -> None:
        # Not ModuleNotFoundError, whose message `from package import module` would drop.
        advice = "run such tools on a PC, or see `edgeinfer --help`"
        raise ImportError(str(_left_out(module.__name__, advice)), name=module.__name__)


sys.meta_path.append(_LeftOutModules())
