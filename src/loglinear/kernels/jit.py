"""The one way in which this package compiles a function."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

Kernel = Callable[..., Any]

_IMPORT = re.compile(rb"^from (loglinear[\w.]+) import", re.MULTILINE)
_SOURCE_ROOT = Path(__file__).parents[2]


def jit(function: Any = None, *, inline: bool = False, holds_gil: bool = False, reorder: bool = False) -> Any:
    """Compile `function` on first use, and cache it on disk where there is somewhere to write.

    Kernels allocate nothing: callers bring the buffers. That spares reference counting in inner loops
    and much of the compile time. An `inline` function can be called from compiled code only. `reorder`
    lets sums be taken in any order, so that they vectorise; infinities and NaN keep their meaning.
    """
    if function is None:
        return functools.partial(jit, inline=inline, holds_gil=holds_gil, reorder=reorder)
    kernel = numba.njit(
        function,
        nogil=not holds_gil,
        fastmath={"reassoc", "contract", "nsz"} if reorder else False,
        error_model="numpy",
        forceinline=inline,
        no_cpython_wrapper=inline,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    if not inline:
        with contextlib.suppress(RuntimeError, OSError):
            kernel.enable_caching()
            # Numba would watch the kernel's own file only, and miss a change to a helper that it inlined.
            stamp = source_digest(_SOURCE_ROOT, function.__module__), numba.config.BOUNDSCHECK
            kernel._cache._cache_file._source_stamp = stamp
            kernel._cache.save_overload = _if_possible(kernel._cache.save_overload)
            # Loading would first import the whole compiler and SciPy. Code that allocates nothing needs neither.
            kernel._cache.load_overload = _if_possible(kernel._cache._load_overload)
    return kernel


def _if_possible(use_cache: Kernel) -> Kernel:
    def attempt(*arguments: Any) -> Any:
        with contextlib.suppress(OSError):  # A full disk costs the cache, not the result.
            return use_cache(*arguments)

    return attempt


@functools.cache
def source_digest(root: Path, module: str) -> str:
    """A digest of `module` and of every module of ours that it imports from, however indirectly."""
    digest = hashlib.sha256()
    modules = [module]
    for name in modules:
        path = root.joinpath(*name.split("."))
        source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
        digest.update(source)
        modules += sorted({found.decode() for found in _IMPORT.findall(source)} - set(modules))
    return digest.hexdigest()
