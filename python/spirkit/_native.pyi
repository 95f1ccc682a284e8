import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, final

from typing_extensions import Buffer

__version__: str

_Path: TypeAlias = str | os.PathLike[str]
_Groups: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Kinds: TypeAlias = str | Iterable[str]

@final
class Module:
    """A SPIR-V module: read, assembled or compiled from a file, or from `source`, which is text or bytes."""

    def __new__(
        cls,
        path: _Path | None = None,
        *,
        source: str | Buffer | None = None,
        entry: str | None = None,
        defines: dict[str, Any] | None = None,
        include_dirs: _Path | Iterable[_Path] | None = None,
        target_env: str | None = None,
    ) -> Module: ...
    def __bytes__(self) -> bytes:
        """The binary, as a `.spv` file holds it."""

    def disassemble(self) -> str:
        """The module as `spirv-dis` prints it."""

    def validate(self, target_env: str = "vulkan1.3") -> None:
        """Raises an `Error` with each rule of SPIR-V and of this environment that the module breaks."""

    def optimize(self, *, for_size: bool = False, target_env: str = "vulkan1.3") -> Module:
        """A new module, as `spirkit opt -O` or `-Os` writes it. This one must be valid in `target_env`."""

    def reflect(self, entry: str | None = None) -> dict[str, Any]:
        """Entry points, resources, types and constants, as the JSON of `spirkit reflect` has them."""

    def translate(
        self, language: Literal["glsl", "hlsl", "msl", "wgsl"], *, entry: str | None = None, profile: str | None = None
    ) -> str:
        """The module in another language. `profile` is spelt as for `spirkit cross`."""

@final
class Kernel:
    """A compute shader, compiled once from a file, a `Module`, or `source`, which is text or bytes."""

    def __new__(
        cls,
        path: _Path | Module | None = None,
        *,
        source: str | Buffer | None = None,
        entry: str | None = None,
        defines: dict[str, Any] | None = None,
        constants: dict[Any, Any] | None = None,
        include_dirs: _Path | Iterable[_Path] | None = None,
        target_env: str | None = None,
        subgroup_size: int | None = None,
        device: str = "jit",
    ) -> Kernel: ...
    def run(
        self,
        mapping: Mapping[str, Any] | None = None,
        /,
        *,
        groups: _Groups | None = None,
        timeout: float | None = None,
        **arguments: Any,
    ) -> None:
        """Dispatches the shader at full speed. Arguments go by the shader's names, and arrays are written in place."""

    def check(
        self,
        mapping: Mapping[str, Any] | None = None,
        /,
        *,
        groups: _Groups | None = None,
        timeout: float | None = None,
        deny: _Kinds | None = None,
        warn: _Kinds | None = None,
        allow: _Kinds | None = None,
        **arguments: Any,
    ) -> None:
        """Like `run`, under the checker: raises `Findings` for a race, a bad access or an undefined value."""

@final
class Storage:
    """Zeroed bytes with the buffer protocol, which kernels use without a copy."""

    def __new__(cls, size: int) -> Storage: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
