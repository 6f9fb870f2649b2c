"""The built-ins' GLSL on lavapipe, against NumPy, since a shader and its reference might share a mistake."""

import itertools
from collections import defaultdict

import ktune
import numpy
import pytest
from ktune._elements import round_to_bits, widen_bits

from .narrow import E4M3, E5M2, Narrow

NUMPY_TYPES = {"float": "float32", "double": "float64", "half": "float16"}
OTHER_TYPES = {"bfloat16": "bfloat16", "float8_e4m3": E4M3, "float8_e5m2": E5M2}
STEPS = {"float": 0, "double": 0, "half": 1e-3, "bfloat16": 8e-3, "float8_e4m3": 0.13, "float8_e5m2": 0.26}
SUBNORMAL_STEPS = {"half": 6e-8, "float8_e4m3": 2e-3, "float8_e5m2": 1.6e-5}
REALS = list(STEPS)
NARROW = REALS[2:]

# The affine maps of 16-bit numbers, under composition. A result in another order is another number.
COMPOSE = "(a >> 16) * (b >> 16) << 16 | (a * (b >> 16) + b & 0xffff)"
OPERATORS = {
    "a + b": numpy.add,
    "a * b": numpy.multiply,
    "a ^ b": numpy.bitwise_xor,
    "max(a, b)": numpy.maximum,
    "min(a, b)": numpy.minimum,
    "fmax(a, b)": numpy.maximum,
    "b != 0 ? b : a": lambda a, b: b or a,
    COMPOSE: lambda a, b: ((a >> 16) * (b >> 16) & 0xFFFF) << 16 | (a * (b >> 16) + b) & 0xFFFF,
}
IDENTITIES = {"INT_MIN": -(2**31), "-INFINITY": -numpy.inf}

RANDOM = numpy.random.default_rng(0)


class Buffer:
    """Values in a template's type. `array` is for a kernel, and may leave out the end of each row."""

    def __init__(self, kind, values, columns=None):
        self.name = OTHER_TYPES.get(kind)
        with numpy.errstate(over="ignore"):
            whole = (
                round_to_bits(self.name, values) if self.name else values.astype(NUMPY_TYPES.get(kind, kind))
            )
        self.whole, self.bits = whole, whole[..., :columns]
        self.array = Narrow(self.name, self.bits) if self.name else self.bits

    def read(self):
        values = widen_bits(self.name, self.bits.copy()) if self.name else self.bits
        return values.astype(numpy.float64 if values.dtype.kind == "f" else values.dtype)


def uniform(*shape):
    return RANDOM.uniform(-1, 1, shape)


def padded(kind, padding, *shape):
    return Buffer(kind, uniform(*shape[:-1], shape[-1] + padding), shape[-1])


def assert_close(kind, actual, expected, terms, place):
    """`terms` bounds the size of what the result is summed from."""
    unit = 2e-16 if kind == "double" else 1e-7
    tolerances = {"rtol": STEPS[kind] + 50 * unit, "atol": SUBNORMAL_STEPS.get(kind, 0) + 4 * unit * terms}
    numpy.testing.assert_allclose(actual, expected, **tolerances, err_msg=repr(place))


class Chooser:
    """Gives a built-in pinned to the sampled configuration that has the most values which none had before."""

    def __init__(self, name, seed=0):
        self.name, self.seed = name, seed
        self.seen, self.offered = defaultdict(set), {}
        self.running = self.wanted = None

    def pin(self, settings, where=None, **sizes):
        kernel = ktune.Kernel(self.name, settings=settings, device="vulkan:0")
        pool = kernel.sample(200, where=where, seed=self.seed, **sizes)
        for config in pool:
            for pair in config.items():
                self.offered.setdefault(pair, self.running)
        pool = [config for config in pool if self.wanted in (None, *config.items())]
        best = max(
            pool, key=lambda config: sum(value not in self.seen[name] for name, value in config.items())
        )
        for name, value in best.items():
            self.seen[name].add(value)
        where = " and ".join(f"{name} == {value!r}" for name, value in best.items())
        return ktune.Kernel(self.name, settings=settings, device="vulkan:0", where=where), (
            settings,
            sizes,
            best,
        )

    def cover(self, *but):
        """Repeats checks until each value that a sample had has been run. Samples differ with the CPU."""
        for (name, value), check in list(self.offered.items()):
            if name not in but and value not in self.seen[name]:
                self.wanted = (name, value)
                check()


def repeatable(check):
    def run(chooser, *arguments, **keywords):
        chooser.running = lambda: run(chooser, *arguments, **keywords)
        check(chooser, *arguments, **keywords)

    return run


@repeatable
def check_dot(chooser, kind, n):
    kernel, place = chooser.pin({"type": kind}, n=n)
    x, y, result = Buffer(kind, uniform(n)), Buffer(kind, uniform(n)), Buffer(kind, uniform(1))
    kernel(x.array, y.array, result.array)
    assert_close(kind, result.read(), [x.read() @ y.read()], 10 * n**0.5, place)


@repeatable
def check_monoid(chooser, n, kind, operator="a + b", identity=0, where=None, **settings):
    kernel, place = chooser.pin(
        {"type": kind, "operator": operator, "identity": identity} | settings, where, n=n
    )
    if kind in REALS:
        x = Buffer(
            kind, (uniform(n) - 2 * ("max" in operator)) * (uniform(n) > 0.9 if "?" in operator else 1)
        )
    else:
        # Odd, so that a product never becomes 0.
        odd = RANDOM.integers(numpy.iinfo(kind).min, numpy.iinfo(kind).max, n, kind) | numpy.array(
            0x10001, kind
        )
        x = Buffer(kind, odd)
    values, combine = x.read(), OPERATORS[operator]
    if isinstance(combine, numpy.ufunc):
        expected = combine.accumulate(values, dtype=values.dtype)
    else:
        expected = numpy.array(list(itertools.accumulate(values.tolist(), combine)), values.dtype)
    if settings.get("exclusive"):
        expected = numpy.insert(expected[:-1], 0, IDENTITIES.get(identity, identity))
    if chooser.name == "reduce":
        result, expected = Buffer(kind, values[:1] * 0), expected[-1:]
    else:
        result = Buffer(kind, values * 0)
    kernel(x.array, result.array)
    if kind in REALS:
        assert_close(kind, result.read(), expected, 10 * n**0.5 * (operator == "a + b"), place)
    else:
        numpy.testing.assert_array_equal(result.read(), expected, repr(place))


@repeatable
def check_transpose(chooser, kind, rows, columns, where=None):
    kernel, place = chooser.pin({"type": kind}, where, rows=rows, columns=columns)
    source, target = Buffer(kind, uniform(rows, columns)), Buffer(kind, uniform(columns, rows))
    # Any bits, NaNs and subnormals among them.
    source.bits.view("uint8")[...] = RANDOM.integers(0, 256, source.bits.view("uint8").shape)
    kernel(source.array, target.array)
    assert target.bits.tobytes() == source.bits.T.tobytes(), place


@repeatable
def check_gemm(chooser, kind, m, n, k, where=True, transposed="", batch=1, padding=0, beta=-0.75):
    settings = {"type": kind, "transpose_a": "a" in transposed, "transpose_b": "b" in transposed}
    # As on one core, so that the sample is the same on every machine.
    where = f"({where}) and (SPLIT_K == 1 or blocks * SPLIT_K <= 4)"
    kernel, place = chooser.pin(settings, where, m=m, n=n, k=k, batch=batch)
    a = padded(kind, padding, batch, *((k, m) if "a" in transposed else (m, k)))
    b = padded(kind, padding, batch, *((n, k) if "b" in transposed else (k, n)))
    c = padded(kind, padding, batch, m, n) if beta else Buffer(kind, numpy.full((batch, m, n), numpy.nan))
    left, right = (
        x.read().swapaxes(1, 2) if name in transposed else x.read() for name, x in (("a", a), ("b", b))
    )
    expected = 1.25 * left @ right + (beta * c.read() if beta else 0)
    beyond = c.whole[..., n:].tobytes()
    kernel(a.array, b.array, c.array, 1.25, beta)
    assert_close(kind, c.read(), expected, k, place)
    assert c.whole[..., n:].tobytes() == beyond, place


@repeatable
def check_gemv(chooser, kind, m, n, where=None, padding=0):
    kernel, place = chooser.pin({"type": kind}, where, m=m, n=n)
    a, x, y = padded(kind, padding, m, n), Buffer(kind, uniform(n)), Buffer(kind, uniform(m))
    expected = 1.25 * a.read() @ x.read() - 0.75 * y.read()
    kernel(a.array, x.array, y.array, 1.25, -0.75)
    assert_close(kind, y.read(), expected, 10 * n**0.5, place)


@repeatable
def check_softmax(chooser, kind, rows, columns, where=None, padding=0):
    kernel, place = chooser.pin({"type": kind}, where, rows=rows, columns=columns)
    values = 300 * uniform(rows, 1) + 8 * uniform(rows, columns + padding)
    values[0, 1 : columns * 3 // 4] = -numpy.inf if kind != "float8_e4m3" else -448
    x, y = Buffer(kind, values, columns), padded(kind, 2 * padding, rows, columns)
    terms = numpy.exp(x.read() - x.read().max(axis=1, keepdims=True))
    kernel(x.array, y.array)
    assert_close(kind, y.read(), terms / terms.sum(axis=1, keepdims=True), 1e-30, place)


@repeatable
def check_rmsnorm(chooser, kind, rows, columns, where=None, padding=0):
    kernel, place = chooser.pin({"type": kind}, where, rows=rows, columns=columns)
    x, weight = padded(kind, padding, rows, columns), Buffer(kind, uniform(columns))
    y = padded(kind, 2 * padding, rows, columns)
    kernel(x.array, weight.array, y.array, 0.125)
    expected = x.read() * weight.read() / numpy.sqrt((x.read() ** 2).mean(axis=1, keepdims=True) + 0.125)
    assert_close(kind, y.read(), expected, 0, place)


def test_dot():
    chooser = Chooser("dot")
    for kind, n in zip([*REALS, "float"], [100003, 4097, 65535, 1, 20011, 1021, 33], strict=True):
        check_dot(chooser, kind, n)
    chooser.cover("CHUNK")


def test_reduce():
    chooser = Chooser("reduce")
    check_monoid(chooser, 100003, "float", where="atomic and blocks > 1")
    check_monoid(chooser, 70001, "uint32", COMPOSE, 65536, "REDUCTION == 'shuffle' and BLOCK > 64")
    check_monoid(chooser, 4097, "int32", "max(a, b)", "INT_MIN", "atomic")
    check_monoid(chooser, 1, "int64", "min(a, b)", 2**63 - 1)
    check_monoid(chooser, 20011, "uint64", "a * b", 1)
    check_monoid(chooser, 255, "double", "fmax(a, b)", -1e300, commutative=True)
    check_monoid(chooser, 20011, "float8_e4m3", where="two_stages and VECTOR == 16")
    check_monoid(chooser, 1021, "half", "max(a, b)", "-INFINITY")
    chooser.cover("CHUNK")


def test_scan():
    chooser = Chooser("scan")
    check_monoid(chooser, 70001, "uint32", COMPOSE, 65536, "shuffle and blocks > step")
    check_monoid(chooser, 20011, "uint32", COMPOSE, 65536, "not shuffle and blocks > 1", exclusive=True)
    check_monoid(chooser, 4097, "int64", "a ^ b", where="shuffle", commutative=True)
    check_monoid(chooser, 1, "float", "max(a, b)", "-INFINITY", exclusive=True)
    check_monoid(chooser, 1023, "double", "b != 0 ? b : a")
    check_monoid(chooser, 5003, "bfloat16", where="has_carries", exclusive=True)
    check_monoid(chooser, 5003, "float8_e5m2")
    chooser.cover("CHUNK")


def test_transpose_keeps_every_bit():
    chooser = Chooser("transpose")
    check_transpose(chooser, "float", 260, 132, "shared and VECTOR == 4 and tile <= 4096")
    check_transpose(chooser, "double", 129, 67)
    check_transpose(chooser, "half", 136, 264, "not shared and VECTOR == 8")
    check_transpose(chooser, "bfloat16", 67, 1031, "shared and TILE_COLUMNS == 512")
    check_transpose(chooser, "float8_e4m3", 272, 528, "shared and VECTOR == 16")
    check_transpose(chooser, "float8_e5m2", 1, 1031, "TILE_COLUMNS == 1024")
    check_transpose(chooser, "float", 509, 3, "not shared")
    chooser.cover()


def test_gemm():
    chooser, small = Chooser("gemm"), "sums * UNROLL <= 256 and slab <= 8 * threads"
    check_gemm(
        chooser, "float", 132, 136, 100, f"shared and VECTOR == 4 and TILE_M < m and TILE_N < n and {small}"
    )
    check_gemm(chooser, "float", 67, 33, 521, f"shared and spans > 1 and {small}", "ab", padding=1)
    check_gemm(
        chooser, "float", 65, 132, 37, "direct and VECTOR == 4 and TILE_N < n and sums <= 64", "a", beta=0
    )
    check_gemm(
        chooser,
        "double",
        3,
        17,
        1031,
        "direct and spans > 1 and ROWS == 16 and sums == 32",
        batch=2,
        padding=3,
    )
    check_gemm(chooser, "half", 68, 72, 44, f"shared and TILE_M < m and TILE_N < n and {small}", "b", batch=3)
    check_gemm(chooser, "bfloat16", 1, 31, 7, f"shared and {small}", "a", padding=2)
    check_gemm(chooser, "float8_e4m3", 17, 1, 33, "sums <= 16")
    chooser.cover("TILE_M", "TILE_N", "SPLIT_K")


def test_gemv():
    chooser = Chooser("gemv")
    check_gemv(chooser, "float", 3, 20011, "2 <= SPLIT <= 4 and shuffle and ROW_THREADS > 64", padding=1)
    check_gemv(chooser, "double", 67, 1031, "ROWS == 8")
    check_gemv(chooser, "half", 129, 257, "ROW_THREADS < 8", padding=2)
    check_gemv(chooser, "float8_e5m2", 31, 4099)
    chooser.cover("BLOCK_ROWS", "ROW_THREADS", "SPLIT", "VECTOR")


@pytest.mark.parametrize(("name", "check"), [("softmax", check_softmax), ("rmsnorm", check_rmsnorm)])
def test_the_row_kernels(name, check):
    chooser = Chooser(name)
    check(chooser, "float", 3, 20011, "2 <= SPLIT <= 4 and PER_THREAD <= 2", padding=1)
    check(chooser, "double", 9, 1031, "not held and ROW_THREADS > 64")
    check(chooser, "bfloat16", 67, 131, "held and PER_THREAD <= 3", padding=2)


@pytest.mark.parametrize("kind", NARROW)
def test_every_code_of_a_narrow_type_is_read_exactly_and_results_round_to_even(kind):
    a = Buffer(kind, numpy.zeros((256 if "float8" in kind else 65536, 1)))
    a.bits.view(f"u{a.bits.itemsize}")[:, 0] = range(len(a.bits))
    kernel, _ = Chooser("gemv").pin({"type": kind}, "ROW_THREADS == ROWS == UNROLL == 1", m=len(a.bits), n=1)
    for alpha in (1, 1.5, -0.75, 1.001, 2**-7, 300):
        y = Buffer(kind, numpy.zeros(len(a.bits)))
        kernel(a.array, Buffer(kind, numpy.ones(1)).array, y.array, alpha, 0)
        with numpy.errstate(over="ignore", invalid="ignore"):
            values = a.read()[:, 0].astype("float32")
            exact = values * numpy.float32(alpha)
            # A driver may flush a float's subnormals.
            kept = ~(numpy.minimum(abs(values), abs(exact)) < numpy.finfo("float32").tiny)
        expected = Buffer(kind, numpy.clip(exact, -57344, 57344) if kind == "float8_e5m2" else exact)
        numpy.testing.assert_array_equal(y.read()[kept], expected.read()[kept])


def test_more_blocks_than_one_axis_holds_are_each_run_once():
    where = "direct and threads == 64 and sums == 4 and UNROLL == 1 and spare_blocks > 0"
    check_gemm(Chooser("gemm"), "float", 1, 2, 1, where, batch=65537)
