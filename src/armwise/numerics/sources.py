"""The version of the kernels, which machine code and snapshots belong to."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def source_digest() -> str:
    """Numba notices changes to the entry function's file alone, so this covers every kernel's source."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"armwise.numerics" in (source := path.read_bytes()) or path.parent.name in ("numerics", "scenes"):
            digest.update(source)
    return digest.hexdigest()[:16]
