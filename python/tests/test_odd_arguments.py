"""Seeded calls with wrong and odd arguments. Each gives a result or a plain exception, and never a panic or a crash.

`SPIRKIT_SEEDS=0..10000` chooses the seeds; with `pytest -v`, the last line names one that crashed.
"""

import array
import collections
import ctypes
import decimal
import fractions
import functools
import itertools
import os
import random
import types
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import spirkit

SEEDS = range(*map(int, os.environ.get("SPIRKIT_SEEDS", "0..40").split("..")))
CALLS_PER_SEED = 25

pytestmark = [pytest.mark.parametrize("seed", SEEDS), pytest.mark.filterwarnings("ignore")]


class Refusal(Exception):
    pass


def refuse(*_, **__):
    raise Refusal("not today")


def having(base=object, *arguments, **methods):
    """An object whose special methods are these, as in `having(len=...)`."""
    return type("Odd", (base,), {f"__{name}__": method for name, method in methods.items()})(*arguments)


def self_containing():
    items = []
    items += [items, {"x": items}]
    return items


def growing():
    """A dict that grows as its values are printed."""
    settings = {"B": 1}
    settings["A"] = having(str=lambda _: str(settings.setdefault(f"N{len(settings)}", 1)))
    return settings


def released():
    with memoryview(bytearray(16)) as view:
        return view


INTEGERS = [0, 1, -1, 3, 255, 2**24 + 1, 2**31, 2**32 - 1, 2**32, 10**12, 2**63, -(2**63), 2**64, 10**400, 10**5000]
FLOATS = [0.1, -0.0, 1e-320, 1e39, 1e308, float("inf"), float("nan"), np.float16(2), np.longdouble(3), np.int64(10**12)]
WORDS = ["", " ", "\0", "\ud800", "é\n", "x" * 5000, "x", "y", "main", "N", "0", "0.0", "0.99", "4294967296.0", "p"]
WORDS += [
    "p.scale",
    "p.",
    ".",
    "x[0]",
    "x[",
    "x[-1]",
    "x[4294967295]",
    "x[1][1]",
    "list.items",
    "balls[1].at",
    "groups",
]
WORDS += ["photo.sampler", "linear", "nan", "1e999", "iota:4", "interp", "hang", "glsl", "wgsl", "msl", "vulkan1.1"]
OBJECTS = [
    *[lambda it=it: it for it in [None, True, ..., 1j, int, b"", b"\3\2\x23\7", bytes(20), range(3), range(10**12)]],
    lambda: {1, 2},
    lambda: iter([1, 2]),
    lambda: itertools.repeat("hang"),
    lambda: Path(__file__).parent,
    lambda: decimal.Decimal("1.5"),
    lambda: fractions.Fraction(1, 3),
    lambda: collections.deque([1.0]),
    lambda: array.array("d", [1, 2]),
    lambda: bytearray(32),
    lambda: (ctypes.c_float * 4)(),
    lambda: (ctypes.c_void_p * 2)(),
    lambda: type("Record", (ctypes.Structure,), {"_fields_": [("scale", ctypes.c_float)]})(),
    lambda: memoryview(np.zeros(2, "f4,u4")),
    lambda: np.ma.masked_array(np.ones(4, "f4"), [0, 1, 0, 0]),
    lambda: functools.reduce(lambda inner, _: [inner], range(200), 1),
    lambda: having(str=refuse, repr=refuse, index=refuse, float=refuse, iter=refuse, fspath=refuse, dlpack=refuse),
    lambda: having(getattr=refuse),
    lambda: having(getattr=lambda self, _: lambda *_, **__: self),
    lambda: having(len=lambda _: 2**62, getitem=lambda _, at: [1][at]),
    lambda: having(index=lambda _: 10**12, bytes=lambda _: 5),
    lambda: having(int, 2**70, str=lambda _: "many"),
    lambda: having(dict, {"x": 1}, iter=refuse),
    self_containing,
    growing,
    released,
]
BALL = [("at", "f4", 3), ("hits", "u4")]
DTYPES = [
    "f4",
    "f4",
    "f4",
    "u4",
    "i4",
    "u1",
    "i1",
    "u2",
    "i8",
    "u8",
    "f2",
    "f8",
    "?",
    "g",
    "c8",
    ">f4",
    "O",
    "S3",
    "U2",
]
DTYPES += ["M8[s]", "V4", "V0", [], BALL, [("at", "f4", 0), ("hits", "u4")], [("at", BALL, 2)], [("é'\\", "f4")]]
DTYPES += [[("at", "O", 3), ("hits", "u4")], [("scale", "f8"), ("shift", ">i2", 2), ("turn", "f4", (2, 4))]]
DTYPES += [
    {"names": ["at", "hits"], "formats": ["3f4", "u4"], "offsets": offsets} for offsets in [(4, 0), (0, 0), (1, 40)]
]
HUGE_SHAPES = [(0, 2**40), (2**40, 0), (2**40, 0, 4), (0, 2**20, 2**20, 3), (2**40,), (2**20, 2**20, 4), (1,) * 32]


def odd_view(rng, values):
    """Some of an array's items in some order."""
    index = [rng.choice([slice(None), slice(None, None, -1), slice(1, None), slice(0, 9, 2)]) for _ in values.shape]
    return values[(*index, ...)].transpose(rng.sample(range(values.ndim), values.ndim))


def odd_array(rng, like=None):
    dtype = np.dtype(rng.choice(DTYPES))
    shape = tuple(rng.choice([0, 1, 2, 2, 3, 3, 4, 4, 17]) for _ in range(rng.randrange(5)))
    if isinstance(like, np.ndarray) and like.shape not in HUGE_SHAPES:
        dtype, shape = rng.choice([(like.dtype, shape), (dtype, like.shape), (like.dtype, like.shape)])
    if rng.random() < 0.1:
        return np.broadcast_to(np.zeros((), dtype), rng.choice(HUGE_SHAPES))
    values = np.zeros(shape, dtype)
    if values.nbytes and not dtype.hasobject:
        skipped = rng.choice([0, 0, 1, 16])
        memory = rng.choice([np.zeros, spirkit.zeros])(skipped + values.nbytes, "u1")
        if rng.random() < 0.3:
            memory[:] = np.frombuffer(rng.randbytes(memory.size), "u1")
        values = np.ndarray(shape, dtype, memory, skipped)
    if rng.random() < 0.4:
        values = odd_view(rng, values)
    if values.size and dtype.kind in "fiu" and rng.random() < 0.1:
        values = as_strided(values, strides=[rng.choice([0, stride]) for stride in values.strides])
    if rng.random() < 0.2:
        values.flags.writeable = False
    return rng.choice([values] * 6 + [[values, values], types.SimpleNamespace(__dlpack__=values.__dlpack__)])


def odd(rng, like=None, depth=0):
    """Anything, though often one that is nearly `like`."""
    if isinstance(like, dict) and like and rng.random() < 0.6:
        return spoiled(rng, like)
    if isinstance(like, list) and rng.random() < 0.5:
        return [rng.choice([item, odd(rng, item)]) for item in like]
    if isinstance(like, np.ndarray) and rng.random() < 0.7:
        return odd_array(rng, like)
    if isinstance(like, str) and rng.random() < 0.3:
        return rng.choice(WORDS)
    makers = [
        lambda: rng.choice(INTEGERS),
        lambda: rng.choice(FLOATS),
        lambda: rng.choice(WORDS),
        lambda: rng.choice(OBJECTS)(),
        lambda: rng.choice(OBJECTS)(),
        lambda: odd_array(rng),
        lambda: rng.choice([list, tuple])(odd(rng, depth=depth + 1) for _ in range(rng.randrange(5))),
        lambda: rng.choice([dict, types.MappingProxyType])({rng.choice([*WORDS, 7, None]): odd(rng, depth=depth + 1)}),
    ]
    return rng.choice(makers if depth < 2 else makers[:-2])()


def spoiled(rng, arguments):
    """With one of them odd, missing, renamed or given twice."""
    arguments = dict(arguments)
    name, change = rng.choice(list(arguments)), rng.random()
    if change < 0.75:
        arguments[name] = odd(rng, arguments[name])
    elif change < 0.8:
        del arguments[name]
    elif change < 0.9:
        arguments[rng.choice(WORDS)] = rng.choice([arguments.get, arguments.pop])(name)
    else:
        other = arguments[rng.choice(list(arguments))]
        arguments[name] = odd_view(rng, other) if isinstance(other, np.ndarray) else other
    return arguments


def attempt(function, *arguments, **keywords):
    """A panic is no `Exception`, so it gets through."""
    try:
        return function(*arguments, **keywords)
    except (spirkit.Error, TypeError, ValueError, OverflowError, Refusal) as error:
        assert str(error) and "internal error" not in str(error)


def source(declarations, body):
    variables = " ".join(f"@group(0) @binding({at}) var{it};" for at, it in enumerate(declarations))
    return f"""struct Ball {{ at: vec3f, hits: u32 }}
        struct Params {{ scale: f32, shift: vec2i, turn: mat2x4f }}
        struct List {{ count: atomic<u32>, items: array<vec3f> }}
        override N: u32 = 2;
        {variables}
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"""


WRITTEN = "<storage, read_write> "
DOUBLE = source(["<storage> x: array<f32>", WRITTEN + "y: array<f32>"], "y[i] = f32(N) * x[i];")
MARK = source([WRITTEN + "x: array<f32>", WRITTEN + "y: array<f32>"], "x[0] = -1; y[arrayLength(&y) - 1] = -1;")
# Each with arguments that suit it.
SHADERS = {
    DOUBLE: lambda: {"x": np.ones(4, "f4"), "y": np.zeros(4, "f4")},
    MARK: lambda: {"x": np.ones(4, "f4"), "y": spirkit.zeros(4, "f4")},
    source(["<uniform> p: Params", WRITTEN + "y: vec2f"], "y = (p.turn * vec2f(p.shift)).xy * p.scale;"): lambda: {
        "p": {"scale": 0.5, "shift": [1, 2], "turn": np.eye(2, 4, dtype="f4")},
        "y": np.zeros(2, "f4"),
    },
    source(
        [WRITTEN + "balls: array<Ball>", WRITTEN + "list: List"],
        "balls[i].hits = atomicAdd(&list.count, 1); list.items[i] = balls[i].at;",
    ): lambda: {"balls": np.zeros(3, BALL), "list": {"count": np.zeros((), "u4"), "items": np.zeros((3, 3), "f4")}},
    source(
        [" photo: texture_2d<f32>", " lookup: sampler", " y: texture_storage_2d<rgba8unorm, write>"],
        "textureStore(y, id.xy, textureSampleLevel(photo, lookup, vec2f(id.xy), 0));",
    ): lambda: {"photo": np.ones((2, 3, 4), "f4"), "lookup": "linear", "y": np.zeros((2, 3, 4), "u1")},
}

kernel = functools.cache(lambda text: spirkit.Kernel(source=text))


def test_calls(seed):
    rng = random.Random(seed)
    for _ in range(CALLS_PER_SEED):
        text, suitable = rng.choice(list(SHADERS.items()))
        call = rng.choice([kernel(text).run, kernel(text).check])
        # The limit ends a dispatch of billions of workgroups.
        arguments, options = suitable(), {"groups": rng.choice([None, [1, 1]]), "timeout": 0.1}
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            arguments = spoiled(rng, arguments or suitable())
        if rng.random() < 0.2:
            option = rng.choice(["groups", "groups", "timeout", "deny", "warn", "allow"])
            options[option] = odd(rng, options.get(option, ["hang"]))
        if rng.random() < 0.5:
            attempt(call, **(arguments | options))
        else:
            attempt(call, arguments if rng.random() < 0.9 else odd(rng), **options)


def test_making_kernels_modules_and_arrays(seed):
    rng = random.Random(seed)
    shader = {"path": None, "source": DOUBLE, "entry": "main", "defines": {"N": 1}, "include_dirs": ["."]}
    shader["target_env"] = "vulkan1.2"
    module = spirkit.Module(**shader)
    choices = [
        (spirkit.Kernel, shader | {"constants": {"N": 3}, "subgroup_size": 8, "device": "interp"}),
        (spirkit.Kernel, {"path": module, "constants": {"N": 3}, "subgroup_size": 8}),
        (spirkit.Module, shader),
        (spirkit.Module, {"source": np.frombuffer(bytes(module), "u4")}),
        (module.validate, {"target_env": "vulkan1.3"}),
        (module.optimize, {"for_size": True, "target_env": "vulkan1.3"}),
        (module.reflect, {"entry": "main"}),
        (module.translate, {"language": "glsl", "entry": "main", "profile": "450"}),
        (spirkit.zeros, {"shape": [2, 3], "dtype": "f4"}),
    ]
    for function, arguments in rng.choices(choices, k=CALLS_PER_SEED):
        made = attempt(function, **spoiled(rng, arguments))
        if isinstance(made, spirkit.Kernel):
            attempt(made.run, SHADERS[DOUBLE]())


def test_views_of_one_array_lose_no_write(seed):
    rng = random.Random(seed)
    for _ in range(CALLS_PER_SEED):
        whole = rng.choice([np.array, spirkit.array])(np.arange(24).reshape(3, 8), rng.choice(["f4", "f8"]))
        x, y = (odd_view(rng, whole[rng.randrange(2) :, rng.choice([0, 1, 4]) :]) for _ in range(2))
        expected = whole.reshape(-1).copy()
        expected[[int(x.flat[0]), int(y.flat[-1])]] = -1
        try:
            kernel(MARK).run(x=x, y=y, groups=1)
        except spirkit.ArgumentError as error:
            assert "overlap" in str(error) and np.shares_memory(x, y)
        else:
            np.testing.assert_array_equal(whole.reshape(-1), expected)
