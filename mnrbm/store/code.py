"""A digest of a user's code, and of the helpers and constants that it uses.

It is taken from the compiled code. Source text is missing under `python -c` and in a worker, and
the file may have been edited since it was imported.
"""

import dis
import hashlib
import inspect
import sys
from bisect import bisect_left
from contextlib import suppress
from functools import cached_property, partial, partialmethod
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from mnrbm.store.archive import digest

CODE = "code digest"  # its key in a description: no argument or attribute has a space in its name
LIBRARIES = {"mnrbm", "numpy", "pandas", "scipy", "sklearn", "torch", *sys.stdlib_module_names}
LAYOUT = {"NOP", "EXTENDED_ARG", "PUSH_NULL"}  # these vary with line breaks and nearby imports
MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "setdefault", "update"}
HOLDERS = {
    property: ("fget", "fset"),
    cached_property: ("func",),
    MethodType: ("__func__", "__self__"),
    partial: ("func", "args", "keywords"),
    partialmethod: ("func", "args", "keywords"),
    np.vectorize: ("pyfunc",),
}


def code_digest(value: Any) -> str | None:
    """A digest of the user's code in a function, class or object. None if it holds none."""
    reader = _Reader(_home(value))
    reader.read(value)  # a first pass finds the names that the code writes to
    reader.known.clear()
    found = reader.read(value)
    return found if reader.met_code else None


def _package(value: Any) -> str:
    # Not a function's __module__, which a decorator copies from the function that it wraps.
    module = value.__globals__.get("__name__") if inspect.isfunction(value) else value.__module__
    return str(module).partition(".")[0]


def _home(value: Any) -> str | None:
    """The package that is the user's even if it is installed: that of their part or subclass."""
    kind = value if isinstance(value, type | FunctionType) else type(value)
    bases = getattr(kind, "__mro__", ())
    is_foreign = BaseEstimator in bases and "mnrbm" not in map(_package, bases)
    return None if is_foreign else _package(kind)


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname not in LAYOUT]


def _name(step: dis.Instruction) -> str:
    """The variable that a step names, or its attribute after a dot."""
    if step.opname.endswith(("_ATTR", "_METHOD")):
        return f".{step.argval}"
    return step.argval if step.opname.endswith(("_GLOBAL", "_DEREF", "_NAME")) else ""


def _written(steps: list[dis.Instruction]) -> set[str]:
    """The names that are assigned to or filled, as in `n += 1`, `seen[x] = y`, `log.append(x)`."""

    def start(step: dis.Instruction) -> Any:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    targets = {
        start(step)
        for step in steps
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "STORE_SUBSCR")
    }
    return {
        _name(step)
        for step, after in zip(steps, steps[1:], strict=False)
        if start(step) in targets or _name(after)[1:] in MUTATORS
    }


class _Reader:
    """Follows a value through the user's code. A library's code counts only by its name."""

    def __init__(self, home: str | None) -> None:
        self.home, self.met_code = home, False
        self.written: set[str] = set()
        self.known: dict[int, tuple[Any, str]] = {}  # holds each value, so no id is used twice

    def is_users(self, package: str) -> bool:
        if package in LIBRARIES:
            return False
        if package in ("__main__", self.home):
            return True
        with suppress(ImportError, ValueError):  # a module that was made in memory has no spec
            if spec := find_spec(package):
                place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
                return not {"site-packages", "dist-packages"} & set(Path(place).parts)
        return True

    def read(self, value: Any) -> str:
        if id(value) not in self.known:
            self.known[id(value)] = value, "itself"
            text = repr(self.content(value))
            self.known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()[:20]
        return self.known[id(value)][1]

    def content(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
            return self.read(array.tolist()) if array.dtype.hasobject else digest(array)
        if value is None or isinstance(value, int | float | complex | str | bytes | range | slice):
            return value
        if isinstance(value, list | tuple):
            return [self.read(item) for item in value]
        if isinstance(value, set | frozenset | dict):
            return sorted(map(self.read, value.items() if isinstance(value, dict) else value))
        if isinstance(value, CodeType):
            return self.instructions(value)
        if isinstance(value, ModuleType):  # of the user's, `function` reads what is used
            return self.is_users(value.__name__.partition(".")[0]) or value.__name__
        if isinstance(value, type | FunctionType) and self.is_users(_package(value)):
            self.met_code = True
            return self.members(value) if isinstance(value, type) else self.function(value)
        if self.is_users(_package(type(value))) or isinstance(value, SimpleNamespace):
            state: Any = object.__getstate__(value)  # a pair, if it has slots
            states = state if isinstance(state, tuple) else [state]
            return self.read(type(value)), [self.named(part or {}, ".") for part in states]
        names = next((HOLDERS[kind] for kind in HOLDERS if isinstance(value, kind)), None)
        return [
            self.read(getattr(value, name, None)) for name in names or ("__name__", "__wrapped__")
        ]

    def named(self, values: dict[str, Any], dot: str = "") -> list[tuple[str, str]]:
        """Values by name, less Python's own notes, and the counters and caches that code keeps."""
        return [
            (name, self.read(value))
            for name, value in sorted(values.items())
            if callable(value)
            or isinstance(value, ModuleType)
            or not (name.startswith("__") or dot + name in self.written)
        ]

    def members(self, kind: type) -> Any:
        return self.read(kind.__bases__), self.named(dict(vars(kind)), ".")

    def instructions(self, code: CodeType) -> Any:
        steps = _steps(code)
        place = partial(bisect_left, [step.offset for step in steps])
        guarded = vars(dis.Bytecode(code))["exception_entries"]
        return [
            (
                step.opname.replace("LOAD_METHOD", "LOAD_ATTR"),
                place(step.argval) if step.opcode in dis.hasjrel else self.operand(code, step),
            )
            for step in steps
        ], [(place(entry.start), place(entry.end), place(entry.target)) for entry in guarded]

    def operand(self, code: CodeType, step: dis.Instruction) -> str:
        is_constant = step.opcode in dis.hasconst  # Python 3.11 leaves keywords' names unresolved
        return self.read(code.co_consts[step.arg or 0] if is_constant else step.argval)

    def function(self, function: FunctionType) -> Any:
        codes, scope = [function.__code__], function.__globals__
        used: dict[str, Any] = {}
        for code in codes:  # which grows by the functions and comprehensions inside
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
            steps = _steps(code)
            if code.co_name not in ("__init__", "__post_init__"):
                self.written |= _written(steps)
            for at, step in enumerate(steps):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                    used[step.argval] = scope[step.argval]
                elif step.opname == "IMPORT_NAME":
                    used |= self.imported("." * steps[at - 2].argval + step.argval, scope)
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                used[name] = cell.cell_contents
        attributes = sorted({name for code in codes for name in code.co_names})
        modules = [value for value in used.values() if isinstance(value, ModuleType)]
        reached = []
        for module in modules:  # helpers.shrink(x): only what is named, not the whole module
            if self.is_users(module.__name__.partition(".")[0]):
                found = {name: vars(module)[name] for name in attributes if name in vars(module)}
                modules += [m for m in found.values() if inspect.ismodule(m) and m not in modules]
                reached.append(self.named(found))
        own = [codes[0], function.__defaults__, function.__kwdefaults__]
        return self.read(own), self.named(used), reached

    def imported(self, name: str, scope: dict[str, Any]) -> dict[str, Any]:
        """The user's module that a function imports when it runs, whether or not it has yet."""
        with suppress(ImportError):
            full = resolve_name(name, scope.get("__package__"))
            if self.is_users(full.partition(".")[0]):
                return {name: import_module(full)}
        return {}
