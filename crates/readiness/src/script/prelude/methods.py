"""Methods of the built-in types: those that monty lacks, and passing one on, as in `key=sizes.get`."""

from typing import Any

_kegd_LATIN_1 = ("latin1", "latin", "l1", "iso88591")
_kegd_SET_METHODS = "copy difference intersection isdisjoint issubset issuperset symmetric_difference union"
_kegd_TEXT_METHODS = """capitalize center count endswith find index isalnum isalpha isascii isdigit islower isspace istitle
    isupper join ljust lower lstrip partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit
    rstrip split splitlines startswith strip swapcase title upper zfill"""
_kegd_METHODS: dict[type, str] = {
    str: f"""{_kegd_TEXT_METHODS} casefold encode expandtabs format format_map isdecimal isidentifier isnumeric
        isprintable translate""",
    bytes: f"{_kegd_TEXT_METHODS} decode hex",
    list: "append clear copy count extend index insert pop remove reverse sort",
    tuple: "count index",
    dict: "clear copy get items keys pop popitem setdefault update values",
    set: f"""{_kegd_SET_METHODS} add clear difference_update discard intersection_update pop remove
        symmetric_difference_update update""",
    frozenset: _kegd_SET_METHODS,
}


def _kegd_is_method(it: Any, name: str) -> bool:
    if name.startswith("_"):
        raise AttributeError("scripts cannot use an attribute that starts with `_`")
    return name in _kegd_METHODS.get(type(it), "").split()


def _kegd_attribute(it: Any, name: str, call: Any) -> Any:
    """`it.name` where no call follows. `call` takes `it` and the arguments."""
    return (lambda *args, **kwargs: call(it, *args, **kwargs)) if _kegd_is_method(it, name) else getattr(it, name)


def _kegd_hasattr(it: Any, name: str) -> bool:
    return _kegd_is_method(it, name) or hasattr(it, name)


def _kegd_getattr(it: Any, name: str, *default: Any) -> Any:
    if _kegd_is_method(it, name):
        raise TypeError(f"getattr cannot give a method of a built-in type; write `value.{name}`")
    return getattr(it, name, *default)


def _kegd_completed(it: Any) -> Any:
    """Stands before the dot of each method of the classes below."""
    if it is str or isinstance(it, str):
        return _kegd_str(it if isinstance(it, str) else "")
    if it is int or isinstance(it, (int, float)):
        return _kegd_number(it)
    return _kegd_set(it) if isinstance(it, (set, frozenset)) else _kegd_binary(it) if isinstance(it, bytes) else it


def _kegd_is_latin_1(encoding: str) -> bool:
    return encoding.lower().replace("-", "").replace("_", "") in _kegd_LATIN_1


def _kegd_bytes(source: Any = b"", encoding: str = "utf-8", errors: str = "strict") -> bytes:
    if isinstance(source, str):
        return _kegd_str(source).encode(encoding, errors)
    if isinstance(source, (int, bytes)):
        return bytes(source)
    source = list(source)
    if [byte for byte in source if not 0 <= byte < 256]:
        raise ValueError("bytes must be in range(0, 256)")
    return bytes.fromhex("".join([f"{byte:02x}" for byte in source]))


class _kegd_str:
    def __init__(self, text: str) -> None:
        self._it = text

    def format(self, *args: object, **kwargs: object) -> str:
        for field in self._it.replace("{{", "").split("{")[1:]:
            name = field.split("}")[0].split(":")[0]
            if [part for part in name.split("]") if "." in part.split("[")[0]]:
                raise ValueError("format fields cannot read attributes")
        return self._it.format(*args, **kwargs)

    def format_map(self, fields: dict[str, Any]) -> str:
        return self.format(**fields)

    def center(self, width: int, fill: str = " ") -> str:
        missing = max(width - len(self._it), 0)
        return (fill * (missing // 2 + (missing & width & 1)) + self._it).ljust(width, fill)

    def encode(self, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        if _kegd_is_latin_1(encoding):
            return _kegd_bytes([ord(letter) for letter in self._it])
        return self._it.encode(encoding, errors)

    def isprintable(self) -> bool:
        return not [letter for letter in self._it if letter != "\\" and len(repr(letter)) > 3]

    def maketrans(self, old: Any, new: str = "", dropped: str = "") -> dict[int, Any]:
        pairs = list(old.items()) if isinstance(old, dict) else list(zip(map(ord, old), map(ord, new), strict=True))
        pairs += [(letter, None) for letter in dropped]
        return {ord(key) if isinstance(key, str) else key: value for key, value in pairs}

    def translate(self, table: dict[int, Any]) -> str:
        parts = [table.get(ord(letter), letter) for letter in self._it]
        return "".join([chr(part) if isinstance(part, int) else part or "" for part in parts])


class _kegd_binary:
    def __init__(self, data: bytes) -> None:
        self._it = data

    def center(self, width: int, fill: bytes = b" ") -> bytes:
        return _kegd_bytes(_kegd_str(self.decode("latin1")).center(width, fill.decode()), "latin1")

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        if _kegd_is_latin_1(encoding):
            return "".join([chr(byte) for byte in self._it])
        return self._it.decode(encoding, errors)


class _kegd_number:
    def __init__(self, number: Any) -> None:
        self._it = number

    def bit_length(self) -> int:
        return len(f"{self._it:b}".lstrip("-0"))

    def bit_count(self) -> int:
        return f"{self._it:b}".count("1")

    def is_integer(self) -> bool:
        return bool(self._it % 1 == 0)

    def to_bytes(self, length: int = 1, byteorder: str = "big") -> bytes:
        if self._it >> 8 * length:
            raise OverflowError("int too big to convert")
        return _kegd_bytes([self._it >> 8 * at & 255 for at in range(length)][:: -1 if byteorder == "big" else 1])

    def from_bytes(self, data: Any, byteorder: str = "big") -> int:
        return int(_kegd_bytes(data)[:: 1 if byteorder == "big" else -1].hex() or "0", 16)


class _kegd_set:
    """monty's own methods take exactly one other set."""

    def __init__(self, items: Any) -> None:
        self._it = items

    def union(self, *others: Any) -> Any:
        return self._it.union([item for other in others for item in other])

    def difference(self, *others: Any) -> Any:
        return self._it.difference([item for other in others for item in other])

    def intersection(self, *others: Any) -> Any:
        return _kegd_set(self._it.intersection(others[0])).intersection(*others[1:]) if others else self._it.copy()

    def update(self, *others: Any) -> None:
        self._it.update([item for other in others for item in other])

    def difference_update(self, *others: Any) -> None:
        self._become(self.difference(*others))

    def intersection_update(self, *others: Any) -> None:
        self._become(self.intersection(*others))

    def symmetric_difference_update(self, other: Any) -> None:
        self._become(self._it.symmetric_difference(other))

    def _become(self, items: Any) -> None:
        self._it.clear()
        self._it.update(items)
