"""What a saved model may hold. Each class and function joins where it is defined."""

from collections.abc import Callable
from typing import Any, TypeVar

Thing = TypeVar("Thing")

REGISTRY: dict[str, Any] = {}
# Each brings the pickled attributes of a model of some class up to date.
MIGRATIONS: list[Callable[[type, dict[str, Any]], dict[str, Any]]] = []


def is_ours(thing: Any) -> bool:
    """Whether a class or a function is the package's own."""
    return str(getattr(thing, "__module__", "")).startswith("mnrbm.")


def stored_name(thing: Any) -> str:
    """Its name in a file. Ours leaves out the module, so that it is free to move."""
    return thing.__name__ if is_ours(thing) else f"{thing.__module__}.{thing.__qualname__}"


def register(thing: Thing) -> Thing:
    """Let `save` and `load` keep a model, a kind of unit, a sampler, a penalty or a function.

    An object is stored as the arguments of its constructor, so it must keep each of them as an
    attribute of the same name. A program that loads the file must first import the definition.

    Parameters
    ----------
    thing : class or function
        It is returned as it is, so `register` serves as a decorator.
    """
    REGISTRY[stored_name(thing)] = thing
    return thing


def is_registered(thing: Any) -> bool:
    return hasattr(thing, "__qualname__") and stored_name(thing) in REGISTRY


def subclasses_of(base: type) -> list[Any]:
    """The registered classes that extend `base`, in the order in which they joined."""
    classes = (thing for thing in REGISTRY.values() if isinstance(thing, type))
    return [kind for kind in classes if issubclass(kind, base)]
