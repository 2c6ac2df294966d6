"""The cache of compiled kernels, on a small package run by real processes."""

import fcntl
import importlib
import os
import resource
import subprocess
import sys

import pytest

from hpcmdf.core import jit

FILES = {
    "__init__": "",
    "constants": "FACTOR = 2",
    "unrelated": "",
    "middle": "from .constants import FACTOR\nSCALE = 10 * FACTOR",
    "kernels": """
from hpcmdf.core.jit import inner, kernel
from compiled import middle

@inner
def scaled(x):
    return middle.SCALE * x

@kernel
def entry(x):
    return scaled(x) + 1
""",
}
CALL = "from compiled.kernels import entry; print(entry(1), len(entry.stats.cache_misses))"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "compiled").mkdir()
    for name, text in FILES.items():
        (tmp_path / "compiled" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path / "compiled")
    monkeypatch.setattr(jit.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return tmp_path / "compiled"


def call():
    """Import the package afresh, and return its answer and whether it had to be compiled."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "compiled"]:
        del sys.modules[name]
    jit._sources_digest.cache_clear()
    jit._source_and_imports.cache_clear()
    entry = importlib.import_module("compiled.kernels").entry
    return entry(1), bool(entry.stats.cache_misses)


def test_a_kernel_follows_a_constant_two_imports_away_and_ignores_other_files(toy):
    assert call() == (21, True)
    (toy / "unrelated.py").write_text("X = 1")
    assert call() == (21, False)
    (toy / "constants.py").write_text("FACTOR = 3")
    assert call() == (31, True)
    assert len(list(toy.rglob("*.nbc"))) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:-1] + b"?"])
def test_a_damaged_file_is_replaced(toy, damage):
    call()
    (file,) = toy.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [call(), call()] == [(21, True), (21, False)]


@pytest.mark.parametrize("blocked", [["compiled/__pycache__"], ["compiled/__pycache__", "home"]])
def test_the_next_folder_is_used_when_one_cannot_be_written(toy, blocked):
    for path in blocked:
        (toy.parent / path).touch()  # A file in a folder's place stops root too.
    assert [call(), call()] == [(21, True), (21, False)]


def test_a_temporary_folder_that_others_can_write_to_is_not_trusted(toy):
    (toy / "__pycache__").touch()
    (toy.parent / "home").touch()
    call()
    (toy.parent / f"hpcmdf-kernels-{os.getuid()}").chmod(0o777)
    assert call() == (21, True)


def test_full_disks_cost_only_the_compilation(toy):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        answer = call()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert answer == (21, True)
    assert not [*toy.parent.rglob("*.nbc"), *toy.parent.rglob("*.tmp")]


def test_a_stopped_compiler_is_not_waited_for_forever(toy, monkeypatch):
    call()
    (toy / "constants.py").write_text("FACTOR = 3")
    monkeypatch.setattr(jit, "LONGEST_WAIT", 0.2)
    with next(toy.rglob("*.lock")).open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert call() == (31, True)


def test_of_processes_that_start_together_one_compiles(toy, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(toy.parent / "cache"))
    command = [sys.executable, "-c", CALL]
    started = [subprocess.Popen(command, cwd=toy.parent, stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(process.communicate()[0] for process in started) == [
        b"21 0\n",
        b"21 0\n",
        b"21 1\n",
    ]


def test_a_kernel_does_not_inherit_the_arithmetic_of_one_compiled_before(toy):
    @jit.kernel(fast_math=True)
    def earlier(x, n):
        return x**n

    @jit.kernel
    def strict(x, n):
        return x**n

    assert earlier(1.5, 3) == strict(1.5, 3)
    assert "reassoc" in earlier.inspect_llvm(earlier.signatures[0])
    assert "reassoc" not in strict.inspect_llvm(strict.signatures[0])


@jit.inner
def plus(x, n):
    return x + n


def test_an_inner_function_is_compiled_once_for_all_constants_and_kernels(toy):
    @jit.kernel
    def first(x):
        return plus(x, 1) * plus(x, 2)

    @jit.kernel
    def second(x):
        return plus(x, 3)

    assert (first(1.0), second(1.0)) == (6, 4)
    assert len(plus.signatures) == 1


def test_python_cannot_call_an_inner_function():
    with pytest.raises(TypeError, match="not callable"):
        plus(1.0, 1)
