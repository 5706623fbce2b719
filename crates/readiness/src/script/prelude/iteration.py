"""Generators, which monty lacks, and the built-in functions that must take one item at a time."""

from typing import Any

_kegd_MAX_YIELDS = 10_000
_kegd_END: list[Any] = []
_kegd_yielded: list[list[Any]] = []


class _kegd_generator:
    """An iterator over all that `expand` makes of each item, taking an item only when it needs one."""

    def __init__(self, expand: Any, items: Any) -> None:
        self._expand = expand
        self._items = iter(items)
        self._pending: Any = iter([])

    def __iter__(self) -> "_kegd_generator":
        return self

    def __next__(self) -> Any:
        return _kegd_next(self)


def _kegd_advance(items: Any) -> Any:
    """The next item, or `_kegd_END`. Unlike monty's `next`, it can nest deeper than 12 levels."""
    if not isinstance(items, _kegd_generator):
        return next(items, _kegd_END)
    while (item := _kegd_advance(items._pending)) is _kegd_END:
        if (source := _kegd_advance(items._items)) is _kegd_END:
            break
        items._pending = iter(items._expand(source))
    return item


def _kegd_next(items: Any, default: Any = _kegd_END) -> Any:
    item = _kegd_advance(items)
    if item is _kegd_END and default is _kegd_END:
        raise StopIteration
    return default if item is _kegd_END else item


def _kegd_any(iterable: Any) -> bool:
    items = iter(iterable)
    while (item := _kegd_advance(items)) is not _kegd_END:
        if item:
            return True
    return False


def _kegd_all(iterable: Any) -> bool:
    return not _kegd_any(_kegd_generator(lambda item: [not item], iterable))


def _kegd_only(generators: list[Any]) -> Any:
    """What a clause of a generator expression gives for one item: the next clause, unless an `if` drops the item."""
    return generators[0] if generators else []


def _kegd_yielding(function: Any) -> Any:
    """Runs a function that yields ahead, when its first item is wanted. An error comes after the last item."""

    def fail(error: Exception) -> None:
        raise error

    def collect(call: Any) -> Any:
        items: list[Any] = []
        _kegd_yielded.append(items)
        try:
            function(*call[0], **call[1])
            return items
        except KeyboardInterrupt:
            ending: Exception = RuntimeError(f"a function may yield at most {_kegd_MAX_YIELDS} items")
        except Exception as error:  # noqa: BLE001
            ending = error
        finally:
            _kegd_yielded.pop()
        return _kegd_generator(iter, [items, _kegd_generator(fail, [ending])])

    return lambda *args, **kwargs: _kegd_generator(collect, [(args, kwargs)])


def _kegd_yield(item: Any = None) -> None:
    if len(_kegd_yielded[-1]) == _kegd_MAX_YIELDS:
        raise KeyboardInterrupt  # It passes the function's own `except Exception`.
    _kegd_yielded[-1].append(item)


def _kegd_yield_from(iterable: Any) -> None:
    items = iter(iterable)
    while (item := _kegd_advance(items)) is not _kegd_END:
        _kegd_yield(item)


def _kegd_map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return _kegd_generator(lambda item: [function(item)], iterables[0])
    return _kegd_generator(lambda items: [function(*items)], zip(*iterables, strict=False))


def _kegd_filter(function: Any, items: Any) -> Any:
    return _kegd_generator(lambda item: [item] if (function or bool)(item) else [], items)


def _kegd_enumerate(iterable: Any, start: int = 0) -> Any:
    numbers = iter(range(start, 1 << 62))
    return _kegd_generator(lambda item: [(next(numbers), item)], iterable)


def _kegd_zip(*iterables: Any, strict: bool = False) -> Any:
    return iter(zip(*iterables, strict=strict))


def _kegd_reversed(items: Any) -> Any:
    return iter(reversed(items))


def _kegd_iterator(items: list[Any]) -> Any:
    return iter(items)
