"""`text % values`, which monty lacks. It is Python, as monty cannot call its host from within `sorted` or `sum`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The files of this folder run as one program.
    from functions import _kegd_float  # noqa: TC004
    from operators import _kegd_operand  # noqa: TC004


def _kegd_modulo(left: Any, right: Any) -> Any:
    if not isinstance(left, str):
        return _kegd_operand(left) % _kegd_operand(right)
    values = list(right) if isinstance(right, tuple) else [right]
    out, percent, rest = left.partition("%")
    while percent:
        if rest.startswith("%"):
            text, rest = "%", rest[1:]
        else:
            if rest.startswith("("):
                key, _, rest = rest[1:].partition(")")
                values = [right[key]]
            text, rest = _kegd_conversion(rest, values)
        plain, percent, rest = rest.partition("%")
        out += text + plain
    if values and not isinstance(right, (dict, list)):
        raise TypeError("not all arguments converted during string formatting")
    return out


def _kegd_conversion(rest: str, values: list[Any]) -> tuple[str, str]:
    """Formats the next value by the conversion that `rest` starts with. Gives its text, and what follows."""

    def take() -> Any:
        if not values:
            raise TypeError("not enough arguments for format string")
        return values.pop(0)

    def number(text: str) -> tuple[int, str]:
        if text.startswith("*"):
            return take(), text[1:]
        after = text.lstrip("0123456789")
        return int(text[: len(text) - len(after)] or "0"), after

    flags = rest[: len(rest) - len(rest.lstrip("-+ #0"))]
    width, rest = number(rest[len(flags) :])
    precision = None
    if rest.startswith("."):
        precision, rest = number(rest[1:])
    rest = rest.lstrip("hlL")
    if not rest:
        raise ValueError("incomplete format")
    kind, value = rest[0], take()
    sign = "+" if "+" in flags else " " if " " in flags else ""
    if kind in "sra":
        text = (f"{value}" if kind == "s" else f"{value!r}" if kind == "r" else f"{value!a}")[:precision]
    elif kind == "c":
        text = value if isinstance(value, str) else chr(value)
    elif kind in "diuxXoeEfFgG":
        if not isinstance(value, int if kind in "xXo" else (int, float)):
            raise TypeError(f"%{kind} format: a number is required")
        spec = sign + ("#" if "#" in flags else "")
        if "0" in flags and "-" not in flags and width > 0:
            spec += f"0{width}"
        if kind in "eEfFgG":
            text = f"{_kegd_float(value):{spec}.{6 if precision is None else precision}{kind}}"
        else:
            text = f"{int(value):{spec}{kind if kind in 'xXo' else 'd'}}"
            digits = text.lstrip("+- ")
            text = text[: len(text) - len(digits)] + digits.zfill(precision or 0)
    else:
        raise ValueError(f"unsupported format character {kind!r}")
    return text.ljust(abs(width)) if "-" in flags or width < 0 else text.rjust(width), rest[1:]
