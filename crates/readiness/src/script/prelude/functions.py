"""Stand-ins for the built-in functions that monty lacks, or has only in part."""

from typing import Any

IOError = EnvironmentError = ConnectionError = OSError
UnicodeError = UnicodeDecodeError


def _kegd_message(*args: object) -> str:
    """monty's exceptions take one string, and nothing else."""
    return f"{args[0] if len(args) == 1 else args}"


def _kegd_print(*values: object, sep: str | None = None, end: str | None = None, flush: bool = False) -> None:
    print((" " if sep is None else sep).join([f"{value}" for value in values]) + (end or "").removesuffix("\n"))


def _kegd_format(value: object, spec: str = "") -> str:
    return f"{value:{spec}}"


def _kegd_ascii(value: object) -> str:
    return f"{value!a}"


def _kegd_callable(value: object) -> bool:
    return repr(value).startswith(("<function", "<built-in", "<class", "<bound method"))


def _kegd_issubclass(kind: Any, bases: Any) -> bool:
    return isinstance(kind(), bases)


def _kegd_float(value: Any = 0) -> float:
    return float(f"{value}" if type(value) is int else value)


def _kegd_round(number: Any, ndigits: int | None = None) -> Any:
    if ndigits is not None and ndigits >= 0 and isinstance(number, float):
        return float(f"{number:.{ndigits}f}")
    return number if type(number) is int and (ndigits or 0) >= 0 else round(number, ndigits)
