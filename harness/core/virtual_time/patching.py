"""Replacing parts of the standard library for a while, also where they were stored away beforehand.

Setting `time.sleep = ...` misses `from time import sleep` and `def retry(sleep=time.sleep)`, and no assignment reaches
a lock that a module made at import. Either would leave some of a program in real time, in silence. So built-in
functions are changed in place, and built-in types get new methods, as time-machine does for `datetime.now`. Both rest
on CPython's C API; the layout that the first needs is checked before anything is written.
"""

from __future__ import annotations

import ctypes
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import BuiltinFunctionType
from typing import Any, TypeVar, cast

from harness.core.errors import Unsupported

F = TypeVar("F", bound=Callable[..., Any])

_TAKES_ARGUMENTS_AND_KEYWORDS = 0x1 | 0x2
_MISSING = object()


class _MethodDef(ctypes.Structure):
    """`PyMethodDef`."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


# The fields of a `PyCFunctionObject` after its header.
_DEFINITION, _SELF, _MODULE, _WEAK_REFERENCES, _VECTORCALL = range(5)
_Fields = ctypes.c_size_t * 5

_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
_type_modified = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))
_wrapped_since: set[tuple[object, str]] = set()
"""Stand-ins that must stay, as somebody has wrapped them. With no timekeeper about, they only pass calls on."""
_definitions: dict[str, _MethodDef] = {}
"""Kept for good, since a function does not own its definition."""


def copy_of_builtin(function: F) -> F:
    """The same function as another object, which `Patches.builtin` leaves alone."""
    return cast("F", _new_function(_fields_of(function)[_DEFINITION], sys.modules[function.__module__], None))


def _fields_of(function: Any) -> ctypes.Array[ctypes.c_size_t]:
    size = object.__basicsize__ + ctypes.sizeof(_Fields)
    if isinstance(function, BuiltinFunctionType) and type(function).__basicsize__ == size:
        fields = _Fields.from_address(id(function) + object.__basicsize__)
        if fields[_SELF] == id(function.__self__):
            return fields
    raise Unsupported(
        f"kube-harness can't put {function!r} on the cluster's clock: it is not a built-in function of CPython. Has "
        "it been replaced, for instance by freezegun or by a mock?"
    )


def _exchange(first: Any, second: Any) -> None:
    """Each then does what the other did. The references that they own change places too, so none is lost."""
    ours, theirs = _fields_of(first), _fields_of(second)
    new_ours: list[Any] = ours[:]
    new_theirs: list[Any] = theirs[:]
    for field in (_DEFINITION, _SELF, _VECTORCALL):
        new_ours[field], new_theirs[field] = theirs[field], ours[field]
    # A slice is assigned in one step, so no other thread sees half of it.
    ours[:] = new_ours
    theirs[:] = new_theirs


class Patches(ExitStack):
    """Changes that `close` undoes, the latest first."""

    def attribute(self, owner: Any, name: str, stand_in: Any) -> None:
        """Replace an attribute of a module or of a class that is written in Python."""
        if (owner, name) in _wrapped_since:
            return
        before = vars(owner).get(name, _MISSING)
        setattr(owner, name, stand_in)

        @self.callback
        def undo() -> None:
            if vars(owner).get(name) is not stand_in:
                _wrapped_since.add((owner, name))
            elif before is _MISSING:
                delattr(owner, name)
            else:
                setattr(owner, name, before)

    def method(self, owner: type, name: str, stand_in: Callable[..., Any]) -> None:
        """Replace a method of a type that is written in C, for the instances that exist too."""
        (members,) = gc.get_referents(vars(owner))

        def put(value: object) -> None:
            members[name] = value
            _type_modified(owner)

        self.callback(put, members[name])
        put(stand_in)

    def builtin(self, function: Callable[..., Any], stand_in: Callable[..., Any]) -> None:
        """Make a function that is written in C call `stand_in`, under whatever name it is reached."""
        _fields_of(function)  # A mock has no name.
        name = function.__name__
        if name not in _definitions:
            # `PyObject_Call(self, args, kwargs)` has the very signature of a built-in function.
            call = ctypes.cast(ctypes.pythonapi.PyObject_Call, ctypes.c_void_p)
            _definitions[name] = _MethodDef(name.encode(), call, _TAKES_ARGUMENTS_AND_KEYWORDS, None)
        caller = _new_function(ctypes.addressof(_definitions[name]), stand_in, None)
        _exchange(function, caller)
        self.callback(_exchange, function, caller)


class SharedPatches:
    """Patches that are in place for as long as anybody needs them."""

    def __init__(self, *installers: Callable[[Patches], None]) -> None:
        self._installers = installers
        self._users = 0
        self._patches = Patches()
        self._lock = threading.RLock()

    @contextmanager
    def installed(self) -> Iterator[None]:
        try:
            with self._lock:
                self._users += 1
                if self._users == 1:
                    for install in self._installers:
                        install(self._patches)
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._patches.close()
