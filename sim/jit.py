"""Numba plumbing: cached kernels, stack arrays, and calls through function addresses.

Plants and value functions are compiled on their own and reached by address, so the kernels
that use them compile once, whatever the plant.
"""

import hashlib
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
P = ParamSpec("P")
R = TypeVar("R")

POINTER = types.CPointer(types.float64)
# Everything of fastmath that still lets NaN and infinity be seen.
_OPTIONS = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy"}
_compiled_modules = {__name__}


@cache
def _source_digest(module_name: str) -> bytes:
    """Hash a module's source, and that of all the compiled code that it imports."""
    module = sys.modules[module_name]
    imported = {getattr(value, "__module__", None) for value in vars(module).values()}
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for name in sorted((_compiled_modules & imported) - {module_name}):
        digest.update(_source_digest(name))
    return digest.digest()


@contextmanager
def _cache_for(*functions: Callable[..., object]) -> Iterator[None]:
    """Numba misses edits to a callee in another file, so the cache folder is named by them."""
    digest = hashlib.sha256(b"".join(_source_digest(f.__module__) for f in functions))
    before = numba.config.CACHE_DIR
    root = before or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swingup"
    numba.config.CACHE_DIR = str(Path(root) / digest.hexdigest()[:16])
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first call, cached on disk, without the GIL. Kernels can't allocate."""
    _compiled_modules.add(function.__module__)
    with _cache_for(function):
        compiler = numba.njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True, **_OPTIONS)
        return cast(Callable[P, R], compiler(function))


def inline(function: Callable[P, R], allocates: bool = False) -> Callable[P, R]:
    """Leave a function as plain Python, and let compiled code call it too."""
    _compiled_modules.add(function.__module__)
    register_jitable(_nrt=allocates, forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return function


def bound(function: Callable[P, R], *examples: object) -> Callable[P, R]:
    """Compile a kernel now, and skip its type dispatch. Later arguments must match exactly."""
    signature = tuple(numba.typeof(example) for example in examples)
    return cast(Callable[P, R], cast(Any, function).compile(signature))


def filler(array: Floats) -> Callable[..., None]:
    """`filler(array)(*values)` is `array[:] = values`, in a third of the time."""
    return partial(struct.Struct(f"{len(array)}d").pack_into, array.data, 0)


_kept_alive: list[Any] = []


def address_of(function: Callable[..., float], *argument_types: object) -> int:
    """Compile `function`, which returns a float, for `call`. It may close over `inline` ones."""
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    callees = [cell for cell in cells if isinstance(cell, FunctionType)]
    # Cached closures of one name would share a symbol, and so each other's machine code.
    labels = [f"{c.__module__}_{c.__name__}" if c in callees else str(c) for c in cells]
    function.__qualname__ = "_".join([function.__name__, *labels])
    with _cache_for(function, *callees):
        compiler = numba.cfunc(types.float64(*argument_types), cache=True, **_OPTIONS)
        _kept_alive.append(compiler(function))
    return int(_kept_alive[-1].address)


if TYPE_CHECKING:

    def call(address: int, arguments: tuple[object, ...]) -> float: ...
    def scratch(size: int, dtype: type[np.generic]) -> NDArray[Any]: ...

else:

    @intrinsic
    def call(typing_context, address, arguments):
        """Call a function from `address_of`. Arrays, which must be contiguous, go as pointers."""

        def generate(context, builder, signature, values):
            passed = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    arguments, numba.core.cgutils.unpack_tuple(builder, values[1]), strict=True
                )
            ]
            prototype = ir.FunctionType(ir.DoubleType(), [value.type for value in passed])
            return builder.call(builder.inttoptr(values[0], prototype.as_pointer()), passed)

        return types.float64(types.int64, arguments), generate

    @intrinsic
    def scratch(typing_context, size, dtype):
        """An uninitialised array on the stack. Make it outside loops, and never return it."""
        array_type = types.Array(dtype.dtype, 1, "C")

        def generate(context, builder, signature, values):
            element = context.get_data_type(array_type.dtype)
            item_size = context.get_constant(types.intp, context.get_abi_sizeof(element))
            array = context.make_array(array_type)(context, builder)
            data = builder.alloca(element, size=values[0])
            populate_array(array, data, [values[0]], [item_size], item_size, meminfo=None)
            return array._getvalue()

        return array_type(types.intp, dtype), generate


@inline
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inline
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
