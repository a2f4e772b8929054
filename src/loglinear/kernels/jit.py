"""The one way in which this package compiles a function."""

import contextlib
import functools
import hashlib
import importlib.util
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

Kernel = Callable[..., Any]

# Parsing whole modules would slow every start. A test checks that this pattern finds what `ast` finds.
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*\)|.*)")
_SOURCE_ROOT = Path(__file__).parents[2]
_CHECKSUM_SIZE = hashlib.sha256().digest_size

if numba.config.DISABLE_JIT:
    raise ImportError("loglinear does not support NUMBA_DISABLE_JIT, because its kernels must be compiled; unset it")


def jit(function: Any = None, *, inline: bool = False, holds_gil: bool = False, reorder: bool = False) -> Any:
    """Compile `function` on first use, and cache it on disk if some folder is writable.

    A kernel allocates nothing, so its caller passes the buffers. That avoids reference counting in inner loops and
    much of the compile time. An `inline` function can be called only from compiled code. A kernel releases the GIL
    unless `holds_gil` is true. `reorder` lets sums be taken in any order, so that they vectorise; infinities and NaN
    keep their meaning.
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
        # There may be nowhere to write, or this Numba may lack a private attribute. The kernel then has no cache.
        with contextlib.suppress(Exception):
            kernel._cache = _cache_of(function)
    return kernel


def _cache_of(function: Kernel) -> Any:
    """Numba's cache of the function, with our own files in place of its index and data files."""
    cache = numba.core.caching.FunctionCache(function)
    # Numba would watch the kernel's own file only, and miss a change to a helper that it inlined.
    stamp = f"{source_digest(_SOURCE_ROOT, function.__module__)} {numba.__version__}"
    del cache._cache_file  # This raises if Numba keeps its files elsewhere, where they would go stale.
    cache._cache_file = _CacheFiles(Path(cache.cache_path, cache._impl.filename_base), stamp)
    cache.save_overload = _ignoring_errors(cache.save_overload)
    # The public method first imports the whole compiler and SciPy. Code that allocates nothing needs neither.
    cache.load_overload = _ignoring_errors(getattr(cache, "_load_overload", cache.load_overload))
    return cache


def _ignoring_errors(use_cache: Kernel) -> Kernel:
    def attempt(*arguments: Any) -> Any:
        with contextlib.suppress(Exception):  # A missing file or a full disk costs the cache, not the result.
            return use_cache(*arguments)

    return attempt


class _CacheFiles:
    """One file of machine code for each key, which is a signature and a processor.

    Numba's index can name a file that holds other code, after a failed write or a race. Here each file starts with
    a checksum of its contents and of the source's `stamp`, so one that is stale, cut short or damaged is a miss.
    """

    def __init__(self, prefix: Path, stamp: str) -> None:
        self._prefix, self._stamp = prefix, stamp.encode()

    def save(self, key: Any, compiled: Any) -> None:
        contents = numba.core.serialize.dumps((key, compiled))
        self._path(key).write_bytes(self._checksum(contents) + contents)

    def load(self, key: Any) -> Any:
        data = self._path(key).read_bytes()
        checksum, contents = data[:_CHECKSUM_SIZE], data[_CHECKSUM_SIZE:]
        if checksum != self._checksum(contents):
            return None
        saved_key, compiled = pickle.loads(contents)
        return compiled if saved_key == key else None

    def _path(self, key: Any) -> Path:
        variant = hashlib.sha256(repr((key, numba.config.BOUNDSCHECK)).encode()).hexdigest()
        return Path(f"{self._prefix}.{variant[:16]}.nbc")

    def _checksum(self, contents: bytes) -> bytes:
        return hashlib.sha256(self._stamp + contents).digest()


@functools.cache
def source_digest(root: Path, module: str) -> str:
    """A digest of `module` and of every module of ours that it imports, however indirectly."""
    digest = hashlib.sha256()
    modules = [module]
    for name in modules:
        source, imported = read_module(root, name)
        digest.update(source)
        modules += sorted(imported.difference(modules))
    return digest.hexdigest()


@functools.cache
def read_module(root: Path, module: str) -> tuple[bytes, set[str]]:
    """The source of `module`, and the modules of ours that its import statements name."""
    path = _source_path(root, module)
    if path is None:
        raise FileNotFoundError(f"the source of {module} is not under {root}")
    source, package = path.read_bytes(), ".".join(path.parent.relative_to(root).parts)
    candidates = set()
    for origin, listed in _IMPORT.findall(f"\n{source.decode()}"):
        names = re.findall(r"[\w.]+", listed)
        if origin:
            origin = importlib.util.resolve_name(origin, package)
            names = [origin, *(f"{origin}.{name}" for name in names)]
        candidates.update(names)
    return source, {name for name in candidates if name.split(".")[0] == "loglinear" and _source_path(root, name)}


@functools.cache
def _source_path(root: Path, module: str) -> Path | None:
    parent = module.rpartition(".")[0]
    if parent and getattr(_source_path(root, parent), "name", None) != "__init__.py":
        return None  # Only a package holds modules, so most imported names need no look at the disk.
    path = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)
