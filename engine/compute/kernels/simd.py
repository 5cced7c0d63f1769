"""SIMD operations written in LLVM IR, for compiled loops to call.

Automatic vectorisation spends most of a short row on its remainder, and never finds the 16-bit
product. Only this module uses Numba's internals, so pyproject.toml bounds its version.
Arrays are contiguous, and a row's length is a multiple of `LANES`.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_config: Any = config
_detect: Any = get_host_cpu_features
_FEATURES = (_detect() if _config.CPU_FEATURES is None else _config.CPU_FEATURES).split(",")
LANES, _VECTORS = (16, 4) if "+avx512bw" in _FEATURES else (8, 2)
WIDTH = LANES * _VECTORS
"""The components in a panel."""
ROWS = 6
"""The frames multiplied by a panel at once. Their sums take three quarters of the registers."""
ROUNDED: Any = np.int16 if "+avx2" in _FEATURES else np.float32
"""The type of `multiply`'s rounded inputs. An x86 lane multiplies two pairs of int16 at once."""

_ir: Any = cgutils
_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_INTEGERS = ir.VectorType(_INDEX, LANES)
_PAIRED = ir.VectorType(ir.IntType(16), 2 * LANES)
_PAIRED_PRODUCT = {16: "llvm.x86.avx512.pmaddw.d.512", 8: "llvm.x86.avx2.pmadd.wd"}[LANES]


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled code calls it without the first argument, which is Numba's."""
    return cast(Callable[..., Any], intrinsic(definition))


@_instruction
def multiply(
    _: Any, terms: Any, steps: Any, panel: Any, rescaling: Any, out: Any, peaks: Any
) -> Any:
    """out (ROWS, WIDTH) = steps × (terms · panel × rescaling[1] + rescaling[0]) + rescaling[2].

    `terms` is (ROWS, K) and `steps` (ROWS,). `panel` is (rows of one lane's terms, WIDTH, terms
    in a lane), and `rescaling` (3, WIDTH). `peaks` (ROWS, LANES) keeps each lane's maximum.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        terms, steps, panel, rescaling, out, peaks = _arrays(context, builder, signature, values)
        kind = _VECTOR if ROUNDED is np.float32 else _INTEGERS
        depth = builder.extract_value(panel.shape, 0)
        lanes = builder.bitcast(terms.data, kind.element.as_pointer())
        rows = [builder.gep(lanes, [builder.mul(depth, depth.type(r))]) for r in range(ROWS)]
        sums = [_ir.alloca_once_value(builder, kind(None)) for _ in range(ROWS * _VECTORS)]
        with _ir.for_range(builder, depth) as loop:
            first = builder.mul(loop.index, depth.type(_VECTORS))
            start = _pointer(builder, panel.data, first, kind)
            weights = [_load(builder, start, v, kind) for v in range(_VECTORS)]
            for r, row in enumerate(rows):
                term = _broadcast(builder, builder.load(builder.gep(row, [loop.index])))
                for weight, total in zip(weights, sums[r * _VECTORS :], strict=False):
                    builder.store(_multiply_add(builder, term, weight, builder.load(total)), total)
        for r in range(ROWS):
            step = _broadcast(builder, builder.load(builder.gep(steps.data, [_INDEX(r)])))
            bounds = []
            for v in range(_VECTORS):
                slack, size, base = (
                    _load(builder, rescaling.data, n * _VECTORS + v) for n in range(3)
                )
                total = builder.load(sums[r * _VECTORS + v])
                total = total if kind is _VECTOR else builder.sitofp(total, _VECTOR)
                bounds.append(
                    _multiply_add(builder, _multiply_add(builder, total, size, slack), step, base)
                )
                builder.store(bounds[-1], _pointer(builder, out.data, r * _VECTORS + v), align=4)
            peak = _load(builder, peaks.data, r)
            for bound in bounds:
                peak = builder.select(builder.fcmp_ordered(">", bound, peak), bound, peak)
            builder.store(peak, _pointer(builder, peaks.data, r), align=4)

    return types.void(terms, steps, panel, rescaling, out, peaks), generate


@_instruction
def dot(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """left[i] · right[j]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count, (a, b) = _rows(context, builder, signature, values)
        total = _ir.alloca_once_value(builder, _VECTOR(None))
        with _ir.for_range(builder, count) as loop:
            x, y = (_load(builder, row, loop.index) for row in (a, b))
            builder.store(_multiply_add(builder, x, y, builder.load(total)), total)
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), builder.load(total), fastmath=["reassoc"])

    return types.float32(left, types.intp, right, types.intp), generate


@_instruction
def add(_: Any, sums: Any, i: Any, other: Any, j: Any, share: Any) -> Any:
    """sums[i] += share × as much of other[j] as fits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        count, (a, b) = _rows(context, builder, signature, values)
        share = _broadcast(builder, values[4])
        with _ir.for_range(builder, count) as loop:
            total, term = (_load(builder, row, loop.index) for row in (a, b))
            builder.store(
                _multiply_add(builder, share, term, total),
                _pointer(builder, a, loop.index),
                align=4,
            )

    return types.void(sums, types.intp, other, types.intp, types.float32), generate


@_instruction
def mask_at_least(_: Any, values: Any, start: Any, floor: Any) -> Any:
    """A bit for each of the WIDTH values from `start`, set where it is at least `floor`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(_arrays(context, builder, signature, arguments)[0].data, [arguments[1]])
        panel = _load(builder, first, 0, ir.VectorType(_FLOAT, WIDTH))
        bits = builder.fcmp_ordered(">=", panel, _broadcast(builder, arguments[2], WIDTH))
        return builder.zext(builder.bitcast(bits, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(values, types.intp, types.float32), generate


@_instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], _ir.true_bit)

    return types.int64(types.int64), generate


def _multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    """a × b + total. A lane of whole numbers in a or b holds two, whose products are added."""
    if total.type == _VECTOR:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, a, b, total)
    pairs = (builder.bitcast(vector, _PAIRED) for vector in (a, b))
    return builder.add(total, _call(builder, _PAIRED_PRODUCT, _INTEGERS, *pairs))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in arguments])
    return builder.call(
        _ir.get_or_insert_function(builder.module, kind, name), arguments, **options
    )


def _arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, values, strict=True)
        if isinstance(kind, types.Array)
    ]


def _rows(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, list[Any]]:
    """From (matrix, row, matrix, row): the vectors in the first's rows, and where both begin."""
    matrices = _arrays(context, builder, signature, values)
    lengths = [builder.extract_value(matrix.shape, 1) for matrix in matrices]
    starts = [
        builder.gep(matrix.data, [builder.mul(row, length)])
        for matrix, row, length in zip(matrices, values[1::2], lengths, strict=True)
    ]
    return builder.udiv(lengths[0], lengths[0].type(LANES)), starts


def _pointer(builder: Any, start: Any, vector: Any, kind: Any = _VECTOR) -> Any:
    index = _INDEX(vector) if isinstance(vector, int) else vector
    return builder.gep(builder.bitcast(start, kind.as_pointer()), [index])


def _load(builder: Any, start: Any, vector: Any, kind: Any = _VECTOR) -> Any:
    return builder.load(_pointer(builder, start, vector, kind), align=4)


def _broadcast(builder: Any, value: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes)(None))
