"""The decorators that compile a function with numba, and the cache of what they compile.

numba's own cache fails a run when its folder is full or damaged, misses a change in any file but
the kernel's own, and lets every MPI rank compile the same kernel at once. Ours avoids all three.
"""

import ast
import fcntl
import hashlib
import os
import pickle
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, codegen, compiler, config, registry, serialize, sigutils, types

LONGEST_WAIT = 90
"""Seconds to wait for another process's compilation, in case that process has been stopped."""

_PACKAGE = Path(__file__).parents[1]
_VERSIONS = f"{sys.version} {numba.__version__} {np.__version__}"
_DIGEST_SIZE = hashlib.sha256().digest_size


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function that Python calls, and cache it. Use as `@kernel` or `@kernel(...)`.

    Division by zero gives inf or nan, as in NumPy. Options not listed below go to numba.

    Parameters
    ----------
    allocates : bool, default True
        Pass False if the function makes no array. That turns off the counting of references,
        which can cost more than the arithmetic when arrays are passed from call to call.
    fast_math : bool, default False
        Lets the compiler reorder and fuse arithmetic. Infinities still work, but test for them
        by comparison, because `isfinite` may be optimised away.
    """
    if function is None:
        return partial(kernel, **options)
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    dispatcher = _InnerDispatcher if options.get("no_cpython_wrapper") else _CachedDispatcher
    return dispatcher(function, {}, _numba_options(**options), pipeline_class=_Compiler)


inner = partial(kernel, no_cpython_wrapper=True)
"""Like `kernel`, for a function that only compiled code calls. It is cached within its callers."""


def _numba_options(allocates: bool = True, fast_math: bool = False, **others: Any) -> dict:
    options = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    if fast_math:
        options["fastmath"] = {"reassoc", "contract", "arcp", "nsz"}
    return options | others | {"_nrt": allocates}


class _InnerLibrary(codegen.JITCodeLibrary):
    """Leaves the optimising and the machine code to each kernel, which would redo both anyway."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SelfContainedLibrary(codegen.JITCodeLibrary):
    """Makes a kernel call its own copies of inner functions, whether it is new or from the cache.

    A new kernel would otherwise call the copies in a kernel that was compiled before. Those are
    optimised differently, so the first run after installing would round differently from the rest.
    """

    def _finalize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class _Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        state, context = self.state, self.state.targetctx  # Each compilation has its own context.
        if state.flags.no_cpython_wrapper:
            state.library = _InnerLibrary(context.codegen(), func.__qualname__)
            # There is nothing to execute, and numba needs only a key to find the function by.
            context.get_executable = lambda library, *_: library
        else:
            state.library = _SelfContainedLibrary(context.codegen(), func.__qualname__)
            state.library.enable_object_caching()
            # numba compiles helpers such as `**` once, with or without fast math as their first
            # caller had it. A kernel's rounding would then depend on what was compiled before.
            context.cached_internal_func.clear()
        return super().compile_extra(func)


class _InnerDispatcher(registry.CPUDispatcher):
    def add_overload(self, cres: Any) -> None:  # Unlike numba's, it opens no way in from Python.
        self.overloads[cres.signature.args] = cres

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile the function again for each constant that it is called with.
        return super().get_call_template([*map(types.unliteral, args)], kws)


class _CachedDispatcher(registry.CPUDispatcher):
    def __init__(self, function: Callable[..., Any], *args: Any, **options: Any) -> None:
        super().__init__(function, *args, **options)
        cpu = self.targetctx.codegen().magic_tuple()  # type: ignore[attr-defined]
        self._cache = _KernelCache(function, cpu)

    def compile(self, sig: Any) -> Any:
        # Of many processes that need a kernel, the first compiles it and the rest then load it.
        with ExitStack() as stack:
            if self._cache.read(sig) is None:
                stack.enter_context(_exclusive(f"{self._cache.file_name(sig)}.lock"))
            return super().compile(sig)


class _KernelCache(caching.NullCache):
    """One file for each signature and type of CPU, replaced when the sources change.

    A file starts with a checksum of the sources, the libraries' versions and the rest of the
    file. So a stale file and a damaged one are both simply compiled again.
    """

    def __init__(self, function: Any, cpu: tuple[str, ...]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        self._variant = (function.__qualname__, cpu, sys.version_info[:2], pickle.dumps(captured))
        # Read now, not at the first call, by when the files may differ from what was imported.
        self._sources = _sources_digest(function.__module__)

    def file_name(self, sig: Any) -> str:
        arguments = [str(argument) for argument in sigutils.normalize_signature(sig)[0]]
        return f"{self._name}-{_short_digest((self._variant, arguments))}.nbc"

    def read(self, sig: Any) -> bytes | None:
        for folder in _cache_folders():
            with suppress(OSError):
                stored = (folder / self.file_name(sig)).read_bytes()
                if stored[:_DIGEST_SIZE] == self._checksum(stored[_DIGEST_SIZE:]):
                    return stored[_DIGEST_SIZE:]
        return None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (code := self.read(sig)) is None:
            return None
        target_context.refresh()
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses that only this process has.
            return
        code = serialize.dumps(cres._reduce())
        for folder in _cache_folders():
            draft = folder / f"{uuid.uuid4().hex}.tmp"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._checksum(code) + code)
                draft.replace(folder / self.file_name(sig))
                return
            except OSError:
                with suppress(OSError):
                    draft.unlink()

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + code).digest()


def _cache_folders() -> Iterator[Path]:
    """Where kernels are looked for. They are saved in the first of these that takes them."""
    installation = _short_digest(_PACKAGE)
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, f"hpcmdf-{installation}")
    else:
        yield _PACKAGE / "__pycache__" / "kernels"
        with suppress(RuntimeError):  # The user has no home.
            user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
            yield user_cache / "hpcmdf" / f"kernels-{installation}"
    with suppress(OSError):
        scratch = Path(tempfile.gettempdir(), f"hpcmdf-kernels-{os.getuid()}")
        scratch.mkdir(mode=0o700, exist_ok=True)
        # A cached kernel is code, so trust no folder that another user could write to.
        if scratch.lstat().st_uid == os.getuid() and not scratch.lstat().st_mode & 0o022:
            yield scratch / installation


@contextmanager
def _exclusive(name: str) -> Iterator[None]:
    """Hold the lock of this name, or go on without it where it cannot be had."""
    with ExitStack() as stack:
        for folder in _cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                _lock(stack.enter_context((folder / name).open("a")).fileno())
                break
        yield


def _lock(descriptor: int) -> None:
    deadline = time.monotonic() + LONGEST_WAIT
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)


@cache
def _sources_digest(module: str) -> bytes:
    """Return a hash of all the source that numba may compile into a kernel of this module.

    That is the module, and those of its package that it imports, directly or through others.
    """
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= _source_and_imports(name)[1] - reached
    sources = b"".join(_source_and_imports(name)[0] for name in sorted(reached))
    return hashlib.sha256(_VERSIONS.encode() + sources).digest()


@cache
def _source_and_imports(name: str) -> tuple[bytes, set[str]]:
    module = sys.modules[name]
    source = Path(str(module.__file__)).read_bytes()
    imported: set[str] = set()
    for statement in ast.parse(source).body:
        match statement:
            case ast.Import(names=names):
                imported.update(alias.name for alias in names)
            case ast.ImportFrom(module=origin, names=names, level=level):
                base = resolve_name("." * level + (origin or ""), module.__package__)
                imported.update([base], (f"{base}.{alias.name}" for alias in names))
    package = name.partition(".")[0]
    own = {other for other in imported if other.partition(".")[0] == package}
    return source, {other for other in own if getattr(sys.modules.get(other), "__file__", None)}


def _short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
