"""Python's functions of numbers, as functions of arrays."""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy

from . import _core
from ._core import ndarray
from ._typing import DTypeLike

__all__ = ["vectorize"]


def vectorize(
    pyfunc: Callable[..., Any] | None = None,
    otypes: Sequence[DTypeLike] | None = None,
    doc: str | None = None,
    excluded: Collection[int | str] | None = None,
    cache: bool = False,
    signature: str | None = None,
) -> Callable[..., Any]:
    """A function that broadcasts its arguments, and calls `pyfunc` on the host for each element.

    The results have the types `otypes`, or else those of a trial on the first element. The
    arguments whose positions or names are `excluded` are passed whole.
    """
    if signature is not None:
        raise NotImplementedError("gpu_accel's vectorize takes no signature; use apply_along_axis")
    if pyfunc is None:
        return functools.partial(vectorize, otypes=otypes, doc=doc, excluded=excluded)

    @functools.wraps(pyfunc)
    def vectorized(*args: Any, **options: Any) -> Any:
        given: dict[Any, Any] = dict(enumerate(args)) | options
        spread = {key: numpy.asarray(x) for key, x in given.items() if key not in (excluded or ())}
        if not spread:
            return pyfunc(*args, **options)
        device = next((x.device for x in given.values() if type(x) is ndarray), None)
        shape = numpy.broadcast_shapes(*(x.shape for x in spread.values()))
        columns = [numpy.broadcast_to(x, shape).ravel() for x in spread.values()]

        def call(*elements: Any) -> tuple[Any, ...]:
            given.update(zip(spread, elements, strict=True))
            result = pyfunc(
                *(given[at] for at in range(len(args))), **{name: given[name] for name in options}
            )
            return result if isinstance(result, tuple) else (result,)

        types = otypes
        if types is None:
            if 0 in shape:
                raise ValueError("there is no element to learn the result's type from; give otypes")
            # Unlike Python's numbers, NumPy's scalars bring their types to this trial.
            types = [_core.common_dtype([x]) for x in call(*(column[0] for column in columns))]
        results = list(map(call, *(column.tolist() for column in columns)))
        outputs = tuple(
            _core.asarray([result[at] for result in results], dtype, device, None).reshape(shape)
            for at, dtype in enumerate(types)
        )
        return outputs[0] if len(outputs) == 1 else outputs

    vectorized.__doc__ = doc or vectorized.__doc__
    return vectorized
