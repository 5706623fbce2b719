"""Messages to and from rolecall: one line of JSON each, with a tag on what JSON cannot hold."""

from __future__ import annotations

import base64
import datetime
import json
import math
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

TAG = "__rolecall__"


class Channel:
    """The standard streams, moved aside so that a plugin's `print` or `input` cannot reach them."""

    def __init__(self) -> None:
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, **message: Any) -> None:
        self._writer.write(json.dumps(_encode(message)).encode() + b"\n")
        self._writer.flush()

    def receive(self) -> Any:
        line = self._reader.readline()
        if not line:
            sys.exit(0)
        return json.loads(line, object_hook=_decode)

    def ask(self, question: str, about: Any = None) -> Any:
        """What only the run knows, such as the value of a variable."""
        self.send(ask=question, about=about)
        answer = self.receive()
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["value"]


def _encode(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {TAG: ["float", repr(value)]}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return {TAG: ["bytes", base64.b64encode(value).decode()]}
    if isinstance(value, datetime.date):
        return {TAG: ["time", value.isoformat()]}
    if isinstance(value, datetime.timedelta):
        return {TAG: ["timedelta", value // datetime.timedelta(microseconds=1)]}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != TAG for key in value):
            return {key: _encode(item) for key, item in value.items()}
        return {TAG: ["dict", [[_encode(key), _encode(item)] for key, item in value.items()]]}
    if isinstance(value, Iterable):
        items = [_encode(item) for item in value]
        return {TAG: ["tuple", items]} if isinstance(value, tuple) else items
    return str(value)


def _decode(mapping: dict[str, Any]) -> Any:
    if TAG not in mapping:
        return mapping
    kind, content = mapping[TAG]
    if kind == "bytes":
        return base64.b64decode(content)
    if kind == "time":
        return (datetime.datetime if "T" in content else datetime.date).fromisoformat(content)
    if kind == "timedelta":
        return datetime.timedelta(microseconds=content)
    return {"float": float, "dict": dict, "tuple": tuple}[kind](content)
