"""Vector instructions for Numba, on raw addresses. LLVM splits each to the processor's width.

Numba's own loops would keep a product's sums in memory. These keep them in registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
PANEL = 128 if "+avx512f" in _FEATURES else 64  # the sums of a row that are held at once
BLOCK, WORD = 8, 64  # the side of a copied square; the entries that one mask covers
FLOAT, INDEX = ir.FloatType(), ir.IntType(32)


class Sums(types.Type):
    def __init__(self) -> None:
        super().__init__("Sums")


@register_model(Sums)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(FLOAT, PANEL))


SUMS = Sums()


def _at(builder: Any, address: Any, width: int) -> Any:
    return builder.inttoptr(address, ir.VectorType(FLOAT, width).as_pointer())


def _pick(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(INDEX, len(places)), places)
    )


def _spread(builder: Any, number: Any, width: int) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(FLOAT, 1), None), number, INDEX(0))
    return _pick(builder, one, one, [0] * width)


def _plus_product(builder: Any, total: Any, factor: Any, vector: Any) -> Any:
    product = builder.fmul(_spread(builder, factor, vector.type.count), vector, flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


@intrinsic
def zeros(_: Any) -> Any:
    return SUMS(), lambda *_: ir.Constant(ir.VectorType(FLOAT, PANEL), None)


@intrinsic
def load(_: Any, address: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_at(builder, given[0], PANEL), align=4)

    return SUMS(types.intp), code


@intrinsic
def store(_: Any, sums: Any, address: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[0], _at(builder, given[1], PANEL), align=4)

    return types.void(SUMS, types.intp), code


@intrinsic
def plus_product(_: Any, sums: Any, factor: Any, row: Any) -> Any:
    return SUMS(SUMS, types.float32, SUMS), lambda _, builder, __, given: _plus_product(
        builder, *given
    )


@intrinsic
def number(_: Any, address: Any) -> Any:
    return types.float32(types.intp), lambda _, builder, __, given: builder.load(
        builder.inttoptr(given[0], FLOAT.as_pointer())
    )


@intrinsic
def nonzeros(_: Any, address: Any) -> Any:
    """A bit for each of the next WORD numbers, which is set unless the number is 0."""

    def code(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        numbers = builder.load(_at(builder, given[0], WORD), align=4)
        differ = builder.fcmp_unordered("!=", numbers, ir.Constant(numbers.type, None))
        return builder.bitcast(differ, ir.IntType(WORD))

    return types.uint64(types.intp), code


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    return types.intp(types.uint64), lambda _, builder, __, given: builder.cttz(
        given[0], ir.IntType(1)(1)
    )


@intrinsic
def use_whole_vectors(_: Any) -> Any:
    """Left to itself, LLVM vectorises the caller's loops for half of an AVX-512 register."""
    return types.void(), lambda _, builder, *__: set.add(
        builder.function.attributes, '"prefer-vector-width"="512"'
    )


def _turned(builder: Any, rows: list[Any]) -> list[Any]:
    """The columns of a square: three rounds, each of which swaps the corners of smaller squares."""
    for half in 1, 2, 4:
        upper = [i + (BLOCK - half) * bool(i & half) for i in range(BLOCK)]
        for i in (i for i in range(BLOCK) if not i & half):
            pair = rows[i], rows[i + half]
            rows[i] = _pick(builder, *pair, upper)
            rows[i + half] = _pick(builder, *pair, [place + half for place in upper])
    return rows


def _block_copier(turns: bool) -> Any:
    @intrinsic
    def copy(_: Any, source: Any, step: Any, target: Any, stride: Any, keep: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, given: Any) -> None:
            reads, writes = (
                [
                    _at(builder, builder.add(at, builder.mul(by, by.type(i))), BLOCK)
                    for i in range(BLOCK)
                ]
                for at, by in (given[:2], given[2:4])
            )
            rows = [builder.load(place, align=4) for place in reads]
            pairs = list(zip(_turned(builder, rows) if turns else rows, writes, strict=True))
            with builder.if_else(builder.fcmp_ordered("==", given[4], FLOAT(0))) as (fresh, added):
                with fresh:
                    for row, place in pairs:
                        builder.store(row, place, align=4)
                with added:
                    for row, place in pairs:
                        total = _plus_product(builder, row, given[4], builder.load(place, align=4))
                        builder.store(total, place, align=4)

        return types.void(*[types.intp] * 4, types.float32), code

    return copy


# target ← source + keep · target, for a square whose lines are `step` and `stride` bytes apart.
copy_block, turn_block = _block_copier(False), _block_copier(True)
