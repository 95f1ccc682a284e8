"""What a kernel takes, and what it refuses."""

import array
import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import spirkit


def kernel(declarations, body, size=1):
    variables = [f"@group(0) @binding({at}) var{it};" for at, it in enumerate(declarations)]
    return spirkit.Kernel(
        source=f"""enable f16;
        struct Ball {{ at: vec3f, hits: u32, spin: f32 }}
        struct Params {{ scale: f32, shift: vec2i }}
        struct List {{ count: u32, items: array<f32> }}
        {" ".join(variables)}
        @compute @workgroup_size({size}) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"""
    )


def storage(declaration):
    return f"<storage, read_write> {declaration}"


@pytest.fixture(scope="module")
def double():
    return kernel([storage("x: array<f32>"), storage("y: array<f32>")], "y[i] = 2 * x[i];")


VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, :, ::-2],
    "rows": lambda a: a[:, 1:3],
    "part": lambda a: a[1],
    "unaligned": lambda a: a.reshape(-1)[1:],
    "single": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("allocate", [np.array, spirkit.array])
@pytest.mark.parametrize("dtype", ["f4", "f2", "f8", "i8"])
def test_any_shape_strides_and_fitting_dtype(double, view, allocate, dtype):
    x = allocate(np.arange(24).reshape(2, 3, 4), dtype)
    y, expected = allocate(np.full(x.shape, -1), dtype), np.full(x.shape, -1)
    double.run(x=view(x), y=view(y))
    view(expected)[...] = 2 * view(x)
    np.testing.assert_array_equal(y, expected)


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__


class OldDlpack:
    def __init__(self, values):
        self.__dlpack__ = lambda: values.__dlpack__()


@pytest.mark.parametrize("wrap", [OnlyDlpack, OldDlpack, memoryview])
def test_other_libraries_arrays(double, wrap):
    y = np.zeros(4, "f4")
    double.run(x=array.array("f", [1, 2]), y=wrap(y[::-2]))
    assert y.tolist() == [0, 4, 0, 2]


def test_numbers_lists_and_dicts():
    shift = kernel(["<uniform> p: Params", storage("y: vec2f")], "y = p.scale * vec2f(p.shift);")
    y = np.zeros(2, "f4")
    for arguments in [
        {"p": {"scale": 0.5, "shift": (2, -4)}},
        {"p": {"scale": np.float32(0.5), "shift": np.array([2, -4])}},
        {"p.scale": np.float64(0.5), "shift": [np.int32(2), -4]},
    ]:
        y[:] = 0
        shift.run(arguments, y=y)
        assert y.tolist() == [1, -2]
    shift.run(p={"scale": float("-inf"), "shift": [1, -1]}, y=y)
    assert y.tolist() == [-np.inf, np.inf]


def test_members_are_written_where_they_are():
    total = kernel([storage("list: List")], "list.count = arrayLength(&list.items); list.items[i] += 1;")
    count, items = np.zeros((), "u4"), np.ones(3, "f4")
    total.run(list={"count": count, "items": items})
    assert (count, items.tolist()) == (3, [2, 2, 2])


@pytest.mark.parametrize(
    "dtype",
    [
        {"names": ["at", "hits", "spin"], "formats": ["3f4", "u4", "f4"], "itemsize": 32},
        [("name", "S3"), ("spin", ">f8"), ("hits", "u1"), ("at", "f4", 3)],
    ],
    ids=["the shader's layout", "another"],
)
def test_fields_meet_members_by_name(dtype):
    balls = np.zeros(2, dtype)
    balls["at"], balls["spin"] = [[1, 2, 3], [4, 5, 6]], 0.5
    kernel([storage("balls: array<Ball>")], "balls[i].hits = i + 7; balls[i].spin += balls[i].at.z;").run(balls=balls)
    assert (balls["hits"].tolist(), balls["spin"].tolist(), balls["at"][1, 0]) == ([7, 8], [3.5, 6.5], 4)


def test_padding_is_the_kernels_business():
    points = np.arange(6, dtype="f4").reshape(2, 3)
    kernel([storage("points: array<vec3f>")], "points[i] = points[i].zyx;").run(points=points)
    assert points.tolist() == [[2, 1, 0], [5, 4, 3]]


def test_unsigned_bytes_are_raw():
    add = kernel([storage("words: array<u32>")], "words[i] += 0x100;")
    blocks, plain = np.zeros((2, 4), "u1"), bytearray(4)
    add.run(words=blocks)
    add.run(words=plain)
    assert (blocks.tolist(), plain) == ([[0, 1, 0, 0]] * 2, b"\0\1\0\0")
    with pytest.raises(spirkit.ArgumentError, match="`words`: the bytes end 1 into an element"):
        add.run(words=bytearray(5))


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("f4", 1)])
def test_images(dtype, white):
    invert = kernel(
        [" photo: texture_2d<f32>", " lookup: sampler", " negative: texture_storage_2d<rgba8unorm, write>"],
        "textureStore(negative, id.xy, 1 - textureSampleLevel(photo, lookup, (vec2f(id.xy) + 0.5) / vec2(3, 2), 0));",
    )
    photo = (np.arange(24).reshape(2, 3, 4) % 5 == 0).astype(dtype) * white
    negative = np.zeros_like(photo)
    invert.check(photo=photo, lookup="nearest", negative=negative)
    np.testing.assert_array_equal(negative, white - photo)
    with pytest.raises(spirkit.ArgumentError, match="no value was given for `lookup`"):
        invert.run(photo=photo, negative=negative)


@pytest.mark.parametrize(("ty", "shape"), [("f32", 2), ("vec3f", (2, 3))])
@pytest.mark.parametrize("allocate", [np.zeros, spirkit.zeros])
def test_one_array_on_two_bindings_is_one_memory(ty, shape, allocate):
    both = allocate(shape, "f4")
    kernel([storage(f"a: array<{ty}>"), storage(f"b: array<{ty}>")], "a[i] += 1; b[i] += 2;").run(a=both, b=both)
    assert (both == 3).all()


def test_columns_of_one_table_are_written_and_overlapping_rows_refused():
    add = kernel([storage("a: array<f32>"), storage("b: array<f32>")], "a[i] += 1; b[i] += 2;")
    table = np.zeros((3, 2), "f4")
    add.run(a=table[:, 0], b=table[:, 1])
    with pytest.raises(spirkit.ArgumentError, match="`a` and `b` overlap in part"):
        add.run(a=table[:2], b=table[1:])
    assert table.tolist() == [[1, 2]] * 3


def read_only(values):
    values.flags.writeable = False
    return values


FOUR = np.ones(4, "f4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": FOUR}, "no value was given for `y`"),
        ({"x": FOUR, "y": FOUR.copy(), "z": 1}, "nothing named `z`"),
        ({"x": np.array([0.1]), "y": FOUR.copy()}, "`x`: at 0, the f64 0.1 is no f32"),
        ({"x": [2**24 + 1], "y": FOUR.copy()}, "`x`: 16777217 became"),
        ({"x": FOUR / 8, "y": np.zeros(4, "i4")}, "`y` cannot hold the result"),
        ({"x": FOUR, "y": read_only(FOUR.copy())}, "`y`: the shader changes it, and the array is read-only"),
        ({"x": np.ones(4, "u1"), "y": FOUR.copy()}, "`x`: unsigned bytes could be numbers"),
        ({"x": np.ones(4, "c8"), "y": FOUR.copy()}, "`x`: complex64 is no integer or float"),
        ({"x": 1.0, "y": FOUR.copy()}, "`x`: expected array<f32>"),
        ({"x": {1, 2}, "y": FOUR.copy()}, "`x`: expected an array, a number, a list or a dict, found set"),
        ({"x": FOUR, "y": FOUR.copy(), "groups": (1, -1)}, "`groups` must be"),
        ({"x": FOUR, "y": FOUR.copy(), "groups": range(10**12)}, "`groups` must be"),
        ({"x": FOUR, "y": sliding_window_view(FOUR.copy(), 2, writeable=True)}, "`y`: .* items overlap each other"),
        ({"x": [1, np.empty((2**40, 0))], "y": FOUR.copy()}, "`x`: a call's lists may hold"),
        ({"x": [np.frombuffer(b"\xff" * 4, "U1").reshape(())], "y": FOUR.copy()}, "`x`: <U1 is no integer or float"),
        ({"x": [[None] * 10**5] * 10**5, "y": FOUR.copy()}, "`x`: a call's lists may hold 16777216 values"),
    ],
)
def test_what_does_not_fit_is_named(double, arguments, message):
    with pytest.raises(spirkit.ArgumentError, match=message):
        double.run(**arguments)


def test_endless_folders_are_refused():
    with pytest.raises(spirkit.ArgumentError, match="has at most 65536"):
        spirkit.Module(source="", include_dirs=itertools.repeat("."))


def test_a_misshapen_array_is_named():
    with pytest.raises(spirkit.ArgumentError, match=r"`points`: .* found the shape \[4, 2\]"):
        kernel([storage("points: array<vec4f>")], "points[i].x = 1;").run(points=np.zeros((4, 2), "f4"))


def test_long_arrays_are_padded_and_converted_like_short_ones():
    kernel = spirkit.Kernel(
        source="""struct Body { at: vec3f, id: u32, mass: f32 }
        @group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
        @group(0) @binding(1) var<storage, read_write> steps: array<vec3f>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) i: vec3u) {
            bodies[i.x] = Body(bodies[i.x].at + steps[i.x], bodies[i.x].id + 1, 2 * bodies[i.x].mass);
            steps[i.x] = -steps[i.x];
        }"""
    )
    for count in 3, 1000:
        numbers, steps = np.arange(count), np.arange(3.0 * count).reshape(count, 3)
        bodies = np.zeros(count, [("mass", ">f4"), ("at", "f4", 3), ("id", "i8")])
        bodies["mass"], bodies["at"], bodies["id"] = numbers, 0.5, numbers
        kernel.run(bodies=bodies, steps=steps)
        assert (-steps.ravel() == np.arange(3 * count)).all() and (bodies["at"] == 0.5 - steps).all()
        assert (bodies["id"] == numbers + 1).all() and (bodies["mass"] == 2 * numbers).all()
