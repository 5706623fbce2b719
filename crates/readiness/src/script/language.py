"""The parts of Python that monty lacks. `rewrite.rs` turns their use into calls of these functions."""

from typing import Any

_kegd_yielded: list[list[Any]] = []
_kegd_keys: Any = type({}.keys())


class _kegd_lazily:
    """An iterator over the lists that `expand` makes of each item, taking an item only when it needs one."""

    def __init__(self, expand: Any, items: Any) -> None:
        self._expand = expand
        self._items = iter(items)
        self._pending: list[Any] = []

    def __iter__(self) -> "_kegd_lazily":
        return self

    def __next__(self) -> Any:
        while not self._pending:
            self._pending = self._expand(next(self._items))[::-1]
        return self._pending.pop()


def _kegd_generator(function: Any) -> Any:
    """Runs a function that yields to its end, when its first item is wanted."""

    def collect(call: Any) -> list[Any]:
        _kegd_yielded.append([])
        try:
            function(*call[0], **call[1])
            return _kegd_yielded[-1]
        finally:
            _kegd_yielded.pop()

    return lambda *args, **kwargs: _kegd_lazily(collect, [(args, kwargs)])


def _kegd_yield(items: Any) -> None:
    _kegd_yielded[-1].extend(list(items))


def _kegd_map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return _kegd_lazily(lambda item: [function(item)], iterables[0])
    return _kegd_lazily(lambda items: [function(*items)], zip(*iterables))


def _kegd_filter(function: Any, items: Any) -> Any:
    return _kegd_lazily(lambda item: [item] if (function or bool)(item) else [], items)


def _kegd_zip(*iterables: Any, strict: bool = False) -> Any:
    return iter(zip(*iterables, strict=strict))


def _kegd_enumerate(iterable: Any, start: int = 0) -> Any:
    return iter(enumerate(iterable, start))


def _kegd_reversed(items: Any) -> Any:
    return iter(reversed(items))


def _kegd_print(*values: object, sep: str | None = None, end: str | None = None, flush: bool = False) -> None:
    print((" " if sep is None else sep).join([f"{value}" for value in values]) + (end or "").removesuffix("\n"))


def _kegd_format(value: object, spec: str = "") -> str:
    return f"{value:{spec}}"


def _kegd_callable(value: object) -> bool:
    return repr(value).startswith(("<function", "<built-in", "<class", "<bound method"))


def _kegd_issubclass(kind: Any, bases: Any) -> bool:
    return isinstance(kind(), bases)


def _kegd_delete(container: Any, key: Any) -> None:
    if isinstance(container, dict):
        container.pop(key)
    elif not isinstance(container, list):
        raise TypeError("only the items of lists and dicts can be deleted")
    elif isinstance(key, slice):
        for index in sorted(list(range(len(container)))[key], reverse=True):
            container.pop(index)
    else:
        container.pop(key)


def _kegd_assign_slice(items: Any, part: slice, values: Any) -> None:
    if not isinstance(items, list):
        raise TypeError("only the slices of lists can be assigned to")
    new, indexes = list(values), list(range(len(items)))[part]
    if part.step in (None, 1):
        start = 0 if part.start is None else len(items[: part.start])
        new = items[:start] + new + items[start + len(indexes) :]
        items.clear()
        items.extend(new)
    else:
        for index, value in zip(indexes, new, strict=True):
            items[index] = value


def _kegd_union(left: Any, right: Any) -> Any:
    return {**left, **right} if isinstance(left, dict) else left | right


def _kegd_update(left: Any, right: Any) -> Any:
    if not isinstance(left, (dict, set)):
        return left | right
    left.update(right)
    return left


def _kegd_are_sets(left: Any, right: Any) -> bool:
    kinds = (set, frozenset, _kegd_keys)
    return isinstance(left, kinds) and isinstance(right, kinds)


def _kegd_at_most(left: Any, right: Any) -> Any:
    return set(left).issubset(set(right)) if _kegd_are_sets(left, right) else left <= right


def _kegd_at_least(left: Any, right: Any) -> Any:
    return _kegd_at_most(right, left) if _kegd_are_sets(left, right) else left >= right


def _kegd_less(left: Any, right: Any) -> Any:
    return len(left) < len(right) and _kegd_at_most(left, right) if _kegd_are_sets(left, right) else left < right


def _kegd_greater(left: Any, right: Any) -> Any:
    return _kegd_less(right, left) if _kegd_are_sets(left, right) else left > right


def _kegd_round(number: Any, ndigits: int | None = None) -> Any:
    if isinstance(number, float) and ndigits is not None and ndigits >= 0:
        return float(f"{number:.{ndigits}f}")
    return round(number) if ndigits is None else round(number, ndigits)


def _kegd_bytes(source: Any = b"", encoding: str = "utf-8") -> bytes:
    if isinstance(source, str):
        return source.encode(encoding)
    if isinstance(source, (int, bytes)):
        return bytes(source)
    source = list(source)
    if [byte for byte in source if not 0 <= byte < 256]:
        raise ValueError("bytes must be in range(0, 256)")
    return bytes.fromhex("".join([f"{byte:02x}" for byte in source]))


def _kegd_plain_fields(text: Any) -> Any:
    """Stands before `.format`, whose fields could otherwise read any attribute."""
    if text is str:
        raise TypeError("call format on a string, as in '{}'.format(value)")
    if isinstance(text, str) and "." in text:
        for field in text.replace("{{", "").split("{")[1:]:
            name = field.split("}")[0].split(":")[0]
            if [part for part in name.split("]") if "." in part.split("[")[0]]:
                raise ValueError("format fields cannot read attributes")
    return text


class _kegd_Methods:
    def __init__(self, receiver: Any) -> None:
        self._it = receiver

    def bit_length(self) -> int:
        return len(f"{self._it:b}".lstrip("-0"))

    def is_integer(self) -> bool:
        return bool(self._it % 1 == 0)

    def isprintable(self) -> bool:
        return not [letter for letter in self._it if letter != "\\" and len(repr(letter)) > 3]

    def format_map(self, fields: dict[str, Any]) -> Any:
        return _kegd_plain_fields(self._it).format(**fields)

    def maketrans(self, old: Any, new: str = "", dropped: str = "") -> dict[int, Any]:
        pairs = list(old.items()) if isinstance(old, dict) else list(zip(old, new, strict=True))
        pairs += [(letter, None) for letter in dropped]
        return {ord(key) if isinstance(key, str) else key: value for key, value in pairs}

    def translate(self, table: dict[int, Any]) -> str:
        parts = [table.get(ord(letter), letter) for letter in self._it]
        return "".join([chr(part) if isinstance(part, int) else part or "" for part in parts])
