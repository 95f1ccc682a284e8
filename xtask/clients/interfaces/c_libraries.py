"""SPIRV-Tools and SPIRV-Cross through their C interfaces, as a program that links them would call them."""

import os
from collections.abc import Callable
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p

VULKAN_1_3, INDENT_AND_FRIENDLY_NAMES = 25, 1 << 3 | 1 << 6
BACKEND_MSL, BACKEND_JSON, TAKE_OWNERSHIP = 3, 5, 1


def succeed(status: int) -> None:
    if status != 0:
        raise SystemExit(f"a peer's library failed with status {status}")


def jobs(binary: bytes, text: bytes) -> dict[str, Callable[[], None]]:
    tools, optimizers = (CDLL(f"{os.environ['SPIRKIT_PEERS']}/lib/libSPIRV-Tools{it}.so") for it in ("", "-opt"))
    cross = CDLL("libspirv-cross-c-shared.so.0")
    for create in tools.spvContextCreate, tools.spvOptimizerOptionsCreate, optimizers.spvOptimizerCreate:
        create.restype = c_void_p
    context, options = c_void_p(tools.spvContextCreate(VULKAN_1_3)), c_void_p(tools.spvOptimizerOptionsCreate())
    words, made = c_size_t(len(binary) // 4), c_void_p()

    def assemble() -> None:
        succeed(tools.spvTextToBinary(context, text, c_size_t(len(text)), byref(made), None))
        tools.spvBinaryDestroy(made)

    def disassemble() -> None:
        succeed(tools.spvBinaryToText(context, binary, words, INDENT_AND_FRIENDLY_NAMES, byref(made), None))
        tools.spvTextDestroy(made)

    def optimize() -> None:
        optimizer = c_void_p(optimizers.spvOptimizerCreate(VULKAN_1_3))
        optimizers.spvOptimizerRegisterPerformancePasses(optimizer)
        succeed(optimizers.spvOptimizerRun(optimizer, binary, words, byref(made), options))
        optimizers.spvOptimizerDestroy(optimizer)
        tools.spvBinaryDestroy(made)

    def translate(backend: int) -> None:
        owner, parsed, compiler = c_void_p(), c_void_p(), c_void_p()
        succeed(cross.spvc_context_create(byref(owner)))
        succeed(cross.spvc_context_parse_spirv(owner, binary, words, byref(parsed)))
        succeed(cross.spvc_context_create_compiler(owner, backend, parsed, TAKE_OWNERSHIP, byref(compiler)))
        succeed(cross.spvc_compiler_compile(compiler, byref(c_char_p())))
        cross.spvc_context_destroy(owner)

    return {
        "as": assemble,
        "dis": disassemble,
        "val": lambda: succeed(tools.spvValidateBinary(context, binary, words, None)),
        "opt": optimize,
        "reflect": lambda: translate(BACKEND_JSON),
        "cross": lambda: translate(BACKEND_MSL),
    }
