"""Compile kernels that only other compiled code calls.

Numba would optimise each one and emit machine code for it, and then do both again inside every caller, which is up to
half of all the time spent compiling. Here they are only linked, and the outermost function pays once.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Linked(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Emit only the variables through which Numba hands each function its Python environment."""
        self._finalize_dynamic_globals()
        shared = (variable for variable in self._final_module.global_variables if "NumbaEnv" in variable.name)
        stub = llvm.parse_assembly("\n".join([str(self._codegen._create_empty_module(self.name)), *map(str, shared)]))
        self._codegen._add_module(stub)
        self._codegen._engine.finalize_object()
        self._finalized = True


class InnerCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, library or _Linked(target.codegen(), "inner"), *rest)
