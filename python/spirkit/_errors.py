"""What spirkit raises and warns of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Diagnostic:
    """One thing that spirkit has to say about a shader. `str` gives it as the command prints it, with its lines."""

    kind: str | None
    """A kind of finding such as "data-race", or a rule's name, if it has one."""
    severity: str
    """One of "error", "warning" and "note"."""
    message: str
    file: str | None
    line: int | None
    column: int | None
    help: str | None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Error(Exception):
    """Any failure. It prints as the command would.

    Attributes:
        kind: "malformed", "invalid", "unsupported", "findings", "argument", "data", "io", "missing-compiler" or
            "device".
        diagnostics: All that was found, the errors first.
    """

    __module__ = "spirkit"

    def __init__(self, text: str, kind: str = "malformed", diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.kind = kind
        self.diagnostics = list(diagnostics)


class ArgumentError(Error, ValueError):
    """An argument that is missing, that the shader does not have, or that does not fit its type."""

    __module__ = "spirkit"


class Findings(Error):
    """The shader hung, or the checker found an error in it."""

    __module__ = "spirkit"

    @property
    def findings(self) -> list[Diagnostic]:
        """The errors, and then the warnings."""
        return [it for it in self.diagnostics if it.severity != "note"]


class ShaderWarning(UserWarning):
    """A finding that is no error, or a compiler's warning."""

    __module__ = "spirkit"

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
