"""Runs GPU compute shaders on the CPU, and checks them.

A `Kernel` runs one shader on NumPy arrays:

    spirkit.Kernel("saxpy.wgsl").check(a=2, x=x, y=y)

For a program that uses Vulkan, call `use_driver` before it first does so, such as at the top of a `conftest.py`:

    import spirkit

    spirkit.use_driver(check=True)
"""

from __future__ import annotations

import importlib.metadata
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from spirkit._arrays import array, zeros
from spirkit._errors import ArgumentError, Diagnostic, Error, Findings, ShaderWarning

if TYPE_CHECKING:
    from spirkit._native import Kernel, Module
else:

    def __getattr__(name):
        # pytest imports this package into every run, and most have no use for the native module.
        if name not in ("Kernel", "Module", "__version__"):
            raise AttributeError(f"module 'spirkit' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module("spirkit._native"), name)
        return globals()[name]


__all__ = [
    "ArgumentError",
    "Diagnostic",
    "Error",
    "Findings",
    "Kernel",
    "Module",
    "ShaderWarning",
    "array",
    "command_path",
    "manifest_path",
    "use_driver",
    "zeros",
]

_PACKAGE = Path(__file__).absolute().parent

# Told when checking is turned on. The pytest plugin is one.
_check_listeners: list[Callable[[], None]] = []


def command_path() -> Path:
    """The `spirkit` command that was installed with this package, whether or not it is on the PATH."""
    installed = importlib.metadata.distributions(name="spirkit", path=[str(_PACKAGE.parent)])
    recorded = [Path(file.locate()) for it in installed for file in it.files or [] if file.name == "spirkit"]
    # `pip install --target` moves the command to here, and leaves its record untrue.
    for path in [_PACKAGE.parent / "bin" / "spirkit", *recorded]:
        if path.is_file():
            return path.resolve()
    raise FileNotFoundError(f"no spirkit command was installed with {_PACKAGE}")


def manifest_path() -> Path:
    """The driver's manifest, which the Vulkan loader takes in `VK_DRIVER_FILES`."""
    return _PACKAGE / "spirkit_icd.json"


def use_driver(*, check: bool = False, timeout: float | None = None) -> None:
    """Makes spirkit the only Vulkan driver of this process, and of those that it starts.

    It sets environment variables, so it has no effect on a Vulkan instance that exists already. The driver's other
    options are variables too, and one that is set stays unless an argument replaces it.

    Args:
        check: Runs every dispatch under the checker. Findings go to standard error, and after an error the process
            exits with status 1. Under pytest, a finding fails the test that caused it.
        timeout: The seconds after which a dispatch is stopped, and the device lost.
    """
    if timeout is not None and not 0 < timeout < float("inf"):
        raise ValueError(f"timeout must be a number of seconds above zero, not {timeout}")
    # The second name is the one that older loaders know.
    os.environ["VK_DRIVER_FILES"] = os.environ["VK_ICD_FILENAMES"] = str(manifest_path())
    for name in ("VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"):
        os.environ.pop(name, None)
    # llama.cpp and its kin pass over a device of the CPU type unless they are told to take it.
    os.environ.setdefault("GGML_VK_VISIBLE_DEVICES", "0")
    if check:
        os.environ["SPIRKIT_CHECK"] = "1"
        for listener in _check_listeners:
            listener()
    if timeout is not None:
        os.environ["SPIRKIT_TIMEOUT"] = str(timeout)
