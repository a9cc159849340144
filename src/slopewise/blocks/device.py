"""Arrays that stay on a GPU while code written for NumPy works on them.

NumPy hands its functions to any operand that asks for them. A `DeviceArray` asks, and carries
them out through the array API, so blocks, losses and summaries are written once and NumPy's own
arrays pay nothing. Host operands are sent to the device, a single number comes back as NumPy's,
and a function that is not listed here runs on a copy on the host.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.lib.mixins import NDArrayOperatorsMixin

from slopewise.errors import InputError

LIBRARIES = frozenset({"cupy", "torch", "array_api_strict"})
TYPES = "bool", "int8", "int16", "int32", "int64", "uint8", "float16", "float32", "float64"


def is_on_device(values: Any) -> bool:
    """Say whether this is an array of a library whose arrays are left where they lie."""
    return hasattr(values, "__dlpack__") and any(
        kind.__module__.partition(".")[0] in LIBRARIES for kind in type(values).__mro__
    )


class Device(Struct, frozen=True):
    """A library's array API namespace, and one of the places where it keeps arrays."""

    xp: Any
    place: Any

    def type(self, dtype: Any) -> Any:
        """Return the library's type for one of NumPy's."""
        return _types(self.xp)[0][np.dtype(dtype)]

    def put(self, values: Any, dtype: Any = None) -> Any:
        """Return values from anywhere as one of the library's arrays in this place."""
        xp = self.xp
        if isinstance(values, DeviceArray) and values.device == self:
            same = dtype is None or dtype == values.dtype
            return values.array if same else xp.astype(values.array, self.type(dtype))
        values = np.asarray(values, dtype)
        if not values.ndim:
            return xp.full((), values.item(), dtype=self.type(values.dtype), device=self.place)
        # What NumPy only repeats is sent once.
        own = values[tuple(slice(None if stride else 1) for stride in values.strides)]
        sent = xp.asarray(np.array(own, order="C"), device=self.place)
        return sent if own.shape == values.shape else xp.broadcast_to(sent, values.shape)

    def get(self, array: Any) -> Any:
        """Return one of the library's arrays as NumPy's."""
        if self.xp.__name__ == "array_api_strict":
            return np.from_dlpack(array, copy=True)
        return np.asarray(_compat().to_device(array, "cpu"))

    def result(self, array: Any) -> Any:
        """Return what the library computed as a `DeviceArray`, or as a number if it is one."""
        return DeviceArray(array, self) if array.ndim else self.get(array)[()]


class DeviceArray(NDArrayOperatorsMixin):
    """An `array` on a `device`, with NumPy's types, promotion and indexing."""

    def __init__(self, array: Any, device: Device) -> None:
        self.array, self.device = array, device
        self.shape: tuple[int, ...] = tuple(array.shape)
        self.ndim = len(self.shape)
        self.dtype = _types(device.xp)[1][array.dtype]

    @classmethod
    def of(cls, array: Any) -> "DeviceArray":
        """Wrap a caller's array, which is copied only if NumPy has no use for its type."""
        xp = _compat().array_namespace(array)
        device = Device(xp, _compat().device(array))
        if "strided" not in str(getattr(array, "layout", "strided")):
            raise InputError("Sparse tensors are not supported. Pass X.to_dense(), or SciPy's.")
        if xp.isdtype(array.dtype, "complex floating"):
            raise InputError("Complex data not supported. Pass real numbers.")
        if getattr(device.place, "type", None) == "mps":
            raise InputError("This device has no float64, which fits need. Pass X.cpu().")
        array = array.detach() if hasattr(array, "detach") else array
        if array.dtype not in _types(xp)[1]:
            whole = xp.isdtype(array.dtype, "integral")
            array = xp.astype(array, xp.int64 if whole else xp.float32)
        return cls(array, device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.device.get(self.array), dtype, copy=copy or None)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        device, name, out = self.device, ufunc.__name__, options.pop("out", (None,))[0]
        carry_out = UFUNCS.get(name)
        if method != "__call__" or ufunc.nout > 1 or options.keys() - {"dtype", "order"}:
            carry_out = None
        elif carry_out is None and hasattr(device.xp, name):
            carry_out = _same_name(name)
        if carry_out is None:
            result = getattr(ufunc, method)(*map(_on_host, inputs), **options)
        else:
            given = [getattr(each, "dtype", type(each)) for each in inputs]
            wanted = (None,) * len(inputs) + (options.get("dtype"),)
            types = ufunc.resolve_dtypes((*given, None), signature=wanted)
            result = device.result(carry_out(device.xp, *map(device.put, inputs, types)))
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if carry_out := FUNCTIONS.get(function):
            return carry_out(self.device, *args, **options)
        return function(*map(_on_host, args), **{k: _on_host(v) for k, v in options.items()})

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __getitem__(self, key: Any) -> Any:
        device, keys = self.device, key if isinstance(key, tuple) else (key,)
        if getattr(keys[-1], "ndim", 0):
            chosen = keys[-1] if keys[-1].dtype.kind != "b" else np.flatnonzero(keys[-1])
            positions = device.put(chosen, np.int64)
            return device.result(device.xp.take(self.array, positions, axis=len(keys) - 1))
        view = self.array[self._standard(keys)]
        # A sample is gathered once, as products would gather it every time.
        is_sample = isinstance(key, slice) and (key.step or 1) > 1
        return device.result(device.xp.asarray(view, copy=True) if is_sample else view)

    def __setitem__(self, key: Any, values: Any) -> None:
        """Set a slice, or the rows or cells under a mask."""
        if getattr(key, "ndim", 0):
            key = self.device.put(key)
        else:
            key = self._standard(key if isinstance(key, tuple) else (key,))
        self.array[key] = values if type(values) is float else self.device.put(values, self.dtype)

    def _standard(self, keys: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return an index as the array API wants it: within bounds, and for every axis."""
        first, *rest = (int(key) if isinstance(key, np.integer) else key for key in keys)
        if isinstance(first, slice):
            first = slice(*first.indices(len(self)))
        return (first, *rest) if ... in keys else (first, *rest, ...)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def T(self) -> "DeviceArray":
        return self if self.ndim < 2 else self.mT

    @property
    def mT(self) -> "DeviceArray":
        return DeviceArray(self.device.xp.matrix_transpose(self.array), self.device)

    def reshape(self, *shape: int) -> "DeviceArray":
        return DeviceArray(self.device.xp.reshape(self.array, shape), self.device)

    def astype(self, dtype: Any) -> "DeviceArray":
        """Return the same values in a type, without a copy if they have it."""
        return DeviceArray(self.device.put(self, dtype), self.device)

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Any:
        return self._reduced("sum", self.dtype if self.dtype.kind == "f" else int, axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> Any:
        return self._reduced("max", None, axis, keepdims)

    def min(self, axis: int | None = None) -> Any:
        return self._reduced("min", None, axis)

    def argmax(self, axis: int) -> Any:
        return self._reduced("argmax", None, axis)

    def any(self, axis: int | None = None) -> Any:
        return self._reduced("any", bool, axis)

    def all(self, axis: int | None = None) -> Any:
        return self._reduced("all", bool, axis)

    def _reduced(self, name: str, dtype: Any, axis: int | None, keepdims: bool = False) -> Any:
        reduce = getattr(self.device.xp, name)
        return self.device.result(
            reduce(self.device.put(self, dtype), axis=axis, keepdims=keepdims)
        )


def beside(rows: Any, values: Any) -> Any:
    """Return values on the device that some rows are on, or on the host if they are there."""
    if isinstance(rows, DeviceArray):
        return DeviceArray(rows.device.put(values), rows.device)
    return np.asarray(values)


@cache
def _compat() -> Any:
    try:
        import array_api_compat
    except ImportError:
        raise InputError(
            "CuPy arrays and PyTorch tensors need slopewise's gpu extra. Run: "
            "pip install array-api-compat. Or pass NumPy arrays."
        ) from None
    return array_api_compat


@cache
def _types(xp: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """Return a library's types under NumPy's, and the reverse."""
    pairs = [
        (np.dtype(n), xp.empty(0, dtype=getattr(xp, n)).dtype) for n in TYPES if hasattr(xp, n)
    ]
    return dict(pairs), {theirs: ours for ours, theirs in pairs}


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_on_host, value))
    return np.asarray(value) if isinstance(value, DeviceArray) else value


def _same_name(name: str) -> Callable[..., Any]:
    return lambda xp, *arrays: getattr(xp, name)(*arrays)


# NumPy's ufuncs that the array API has under no name or another.
UFUNCS: dict[str, Callable[..., Any]] = {
    "absolute": _same_name("abs"),
    "power": _same_name("pow"),
    "invert": _same_name("bitwise_invert"),
    "vecdot": lambda xp, A, B: (A * B) @ xp.ones(A.shape[-1], dtype=A.dtype, device=A.device),
}


def _made(name: str) -> Callable[..., DeviceArray]:
    def make(device: Device, /, shape: Any, dtype: Any = None, **layout: Any) -> DeviceArray:
        array = getattr(device.xp, name)(shape, dtype=device.type(dtype), device=device.place)
        return DeviceArray(array, device)

    return make


def _concatenate(device: Device, parts: Any, axis: int = 0) -> Any:
    return device.result(device.xp.concat([device.put(part) for part in parts], axis=axis))


def _where(device: Device, mask: Any, *choices: Any) -> Any:
    first, second = (device.put(each, np.float64) for each in choices)
    return device.result(device.xp.where(device.put(mask), first, second))


def _unique(device: Device, values: DeviceArray) -> Any:
    return np.sort(device.get(device.xp.unique_values(values.array)))


def _searchsorted(device: Device, edges: Any, values: DeviceArray) -> Any:
    return device.result(device.xp.searchsorted(device.put(edges), values.array))


def _bincount(device: Device, codes: Any, weights: Any = None, minlength: int = 0) -> Any:
    """Count a few classes, one at a time, as the array API cannot add at positions."""
    classes = range(max(int(codes.max()) + 1, minlength))
    amounts = 1.0 if weights is None else weights
    return np.array([np.where(codes == k, amounts, 0.0).sum() for k in classes])


def _einsum(device: Device, subscripts: str, *operands: Any) -> Any:
    """Sum one matrix, or the product of two, along its rows or its columns."""
    if subscripts not in ("ij->j", "ij,ij->j", "ij,ij->i"):
        return np.einsum(subscripts, *_on_host(operands))
    A = operands[0] * operands[1] if operands[1:] else operands[0]
    return A.sum(axis=1) if subscripts[-1] == "i" else (np.ones((1, len(A)), like=A) @ A)[0]


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.ones: _made("ones"),
    np.empty: _made("empty"),
    np.concatenate: _concatenate,
    np.where: _where,
    np.unique: _unique,
    np.searchsorted: _searchsorted,
    np.bincount: _bincount,
    np.einsum: _einsum,
    np.vdot: lambda device, A, B: (A * B).sum(),
    np.count_nonzero: lambda device, values: (values != 0).sum(),
    np.flatnonzero: lambda device, values: device.get(device.xp.nonzero(values.array)[0]),
}
