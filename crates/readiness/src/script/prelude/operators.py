"""The operators and assignments that monty lacks, or lacks for some types."""

from typing import Any

_kegd_SETS: Any = (set, frozenset, type({}.keys()), type({}.items()))


def _kegd_operand(value: Any) -> Any:
    """monty cannot add or subtract a bool."""
    return 1 if value is True else 0 if value is False else value


def _kegd_sum(items: Any, start: Any = 0) -> Any:
    return sum(items if isinstance(items, range) else [_kegd_operand(item) for item in items], _kegd_operand(start))


def _kegd_add_to(left: Any, right: Any) -> Any:
    if not isinstance(left, list):
        return _kegd_operand(left) + _kegd_operand(right)
    left.extend(list(right))
    return left


def _kegd_union(left: Any, right: Any) -> Any:
    if isinstance(left, tuple) or repr(type(left)) == "<class 'type'>":
        return left, type(None) if right is None else right  # `isinstance` takes this for `int | None`.
    return {**left, **right} if isinstance(left, dict) and isinstance(right, dict) else left | right


def _kegd_update(left: Any, right: Any) -> Any:
    if not isinstance(left, (dict, set)):
        return left | right
    left.update(right)
    return left


def _kegd_in_place(left: Any, result: Any) -> Any:
    """Ends an assignment such as `-=`, which changes a list or set where it is."""
    if not isinstance(left, (list, set)):
        return result
    left.clear()
    return _kegd_add_to(left, result) if isinstance(left, list) else _kegd_update(left, result)


def _kegd_slice(start: Any, stop: Any, step: Any) -> slice:
    return slice(start, stop, step)


def _kegd_assign(container: Any, key: Any, value: Any) -> None:
    if not (isinstance(container, list) and isinstance(key, slice)):
        container[key] = value
        return
    new, indexes = list(value), range(len(container))[key]
    if key.step in (None, 1):
        start = 0 if key.start is None else len(container[: key.start])
        _kegd_in_place(container, container[:start] + new + container[start + len(indexes) :])
    else:
        for index, item in zip(indexes, new, strict=True):
            container[index] = item


def _kegd_delete(container: Any, key: Any) -> None:
    if not isinstance(container, (dict, list)):
        raise TypeError("only the items of lists and dicts can be deleted")
    is_part = isinstance(container, list) and isinstance(key, slice)
    for index in sorted(range(len(container))[key], reverse=True) if is_part else [key]:
        container.pop(index)


def _kegd_are_sets(left: Any, right: Any) -> bool:
    return isinstance(left, _kegd_SETS) and isinstance(right, _kegd_SETS)


def _kegd_at_most(left: Any, right: Any) -> Any:
    return not [item for item in left if item not in right] if _kegd_are_sets(left, right) else left <= right


def _kegd_at_least(left: Any, right: Any) -> Any:
    return _kegd_at_most(right, left) if _kegd_are_sets(left, right) else left >= right


def _kegd_less(left: Any, right: Any) -> Any:
    return len(left) < len(right) and _kegd_at_most(left, right) if _kegd_are_sets(left, right) else left < right


def _kegd_greater(left: Any, right: Any) -> Any:
    return _kegd_less(right, left) if _kegd_are_sets(left, right) else left > right
