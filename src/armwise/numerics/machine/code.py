"""Compile each combination of parts once for each machine."""

import atexit
import functools
import gc
import hashlib
import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from armwise.numerics.boxes import Box, Unboxed
from armwise.numerics.machine import externals, layouts, registry  # noqa: F401 - they extend Numba
from armwise.numerics.parts import OPTIONS
from armwise.numerics.sources import source_digest


def disabled() -> bool:
    return bool(numba.config.DISABLE_JIT)


def function_for(function: Callable[..., Any], example: tuple[Any, ...], nogil: bool) -> Any:
    if disabled() or (example and isinstance(example[0], Unboxed)):
        return function
    return _compile(function, tuple(map(numba.typeof, example)), nogil)


def box_for(parts: Any, like: Any = None) -> Box | Unboxed:
    if disabled():
        return Unboxed(parts)
    if isinstance(like, Box):
        return Box(parts, like.layout)
    kind = numba.typeof(parts)
    return Box(parts, layouts.layout_of(kind, _compile(layouts.store, (kind, numba.uint64[::1]), False)))


@functools.cache
def _compile(function: Callable[..., Any], signature: tuple[Any, ...], nogil: bool) -> Any:
    dispatcher = numba.njit(nogil=nogil, **(OPTIONS | {"_nrt": function is layouts.store}))(function)
    notice = threading.Timer(2.0, _announce)
    notice.daemon = True
    with global_compiler_lock:
        if folder := _cache_folder(signature):
            # Numba has no option for one function's cache folder; it reads this setting when caching is enabled.
            setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                dispatcher.enable_caching()
            finally:
                numba.config.CACHE_DIR = setting
        collecting = gc.isenabled()
        try:
            notice.start()
            gc.disable()  # searching the compiler's objects for garbage takes a sixth of its time
            return dispatcher.compile(signature)
        finally:
            notice.cancel()
            if collecting:
                gc.enable()


@functools.cache
def _announce() -> None:
    logging.getLogger("armwise").warning("armwise: compiling for this kind of experiment; later runs skip this.")


def cache_root() -> Path:
    return Path(os.environ.get("ARMWISE_CACHE_DIR") or platformdirs.user_cache_dir("armwise"))


@functools.cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="armwise-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _cache_folder(signature: tuple[Any, ...]) -> Path | None:
    """A folder for this signature alone, since Numba's index is not safe against two processes adding to it.

    There is none when nothing is writable, or when a part comes from outside armwise, whose edits we cannot see.
    """
    if any(not cls.__module__.startswith("armwise.") for kind in signature for cls in _classes(kind)):
        return None
    key = f"{numba.__version__} {sys.version} {signature!r}"
    folder = cache_root() / source_digest() / hashlib.sha256(key.encode()).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
        copy = _scratch() / folder.name  # Numba reads no cache that it cannot write, such as an image's
        for file in folder.rglob("*.nb?"):
            (target := copy / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    except OSError:
        return None
    return copy


def _classes(kind: Any) -> Iterator[type]:
    if isinstance(kind, layouts.BoxType):
        yield from _classes(kind.contents)
    elif isinstance(kind, types.BaseNamedTuple):
        yield kind.instance_class
        for member in kind:
            yield from _classes(member)
