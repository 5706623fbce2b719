"""Runs a project's filter, test and lookup plugins, one call at a time."""

from __future__ import annotations

import functools
import glob
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

import stand_ins
from wire import Channel


class Variables(Mapping):  # type: ignore[type-arg]
    """The task's variables, fetched as a lookup reads them."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def __getitem__(self, name: str) -> Any:
        found = self._channel.ask("variable", name)
        if not found:
            raise KeyError(name)
        return found[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._channel.ask("names"))

    def __len__(self) -> int:
        return len(self._channel.ask("names"))

    def copy(self) -> dict[str, Any]:
        return dict(self)


class Templar:
    """Has rolecall render what a lookup wants rendered."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.available_variables = self._available_variables = Variables(channel)

    def template(self, value: Any, *_options: Any, **_named: Any) -> Any:
        return self._channel.ask("template", value)

    def parse_yaml(self, text: str) -> Any:
        return self._channel.ask("yaml", text)


class Bare:
    """Finds plugins without ansible-core."""

    def __init__(self, collections: list[str]) -> None:
        stand_ins.install()
        sys.path.extend(collections)

    def function(self, kind: str, name: str) -> Any:
        package, short = self._package(kind, name)
        if not package:
            return None
        for directory in importlib.import_module(package).__path__:
            for path in _python_files(directory):
                found = _functions(importlib.import_module(f"{package}.{os.path.basename(path)[:-3]}"), kind)
                if short in found:
                    return found[short]
        return None

    def lookup(self, name: str, dirs: list[str], templar: Templar) -> Any:
        path = next(filter(os.path.isfile, (os.path.join(directory, f"{name}.py") for directory in dirs)), None)
        if path:
            return _load(path).LookupModule(templar=templar)
        package, short = self._package("lookup", name)
        if not package or not importlib.util.find_spec(f"{package}.{short}"):
            return None
        return importlib.import_module(f"{package}.{short}").LookupModule(templar=templar)

    @staticmethod
    def _package(kind: str, name: str) -> tuple[str | None, str]:
        collection, _, short = name.rpartition(".")
        package = f"ansible_collections.{collection}.plugins.{kind}"
        try:
            return (package if collection and importlib.util.find_spec(package) else None), short
        except ModuleNotFoundError:
            return None, short


class Installed:
    """Finds plugins as ansible-core does."""

    def __init__(self, collections: list[str]) -> None:
        self._loaders = importlib.import_module("ansible.plugins.loader")
        self._loaders.init_plugin_loader(collections)

    def function(self, kind: str, name: str) -> Any:
        try:
            plugin = getattr(self._loaders, f"{kind}_loader").get(name)
        except KeyError:
            return None
        return plugin and plugin.j2_function

    def lookup(self, name: str, dirs: list[str], templar: Templar) -> Any:
        for directory in dirs:
            self._loaders.lookup_loader.add_directory(directory)
        loader = importlib.import_module("ansible.parsing.dataloader").DataLoader()
        loader.set_basedir(os.getcwd())
        return self._loaders.lookup_loader.get(name, loader=loader, templar=templar)


def _python_files(directory: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(directory), "*.py")))


@functools.cache
def _load(path: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"plugin_{len(sys.modules)}", path)
    if not spec or not spec.loader:
        raise ImportError(path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _functions(module: Any, kind: str) -> Any:
    plugin = getattr(module, f"{kind.title()}Module", None)
    return getattr(plugin(), f"{kind}s")() if plugin else {}


def _own_function(kind: str, name: str, dirs: list[str]) -> tuple[Any, Exception | None]:
    """As in Ansible, a file that does not load spoils only the plugins that it holds."""
    failure = None
    for path in (path for directory in dirs for path in _python_files(directory)):
        try:
            found = _functions(_load(path), kind)
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            failure = failure or error
            continue
        if name in found:
            return found[name], None
    return None, failure


class Worker:
    def __init__(self, channel: Channel, collections: list[str]) -> None:
        self._channel = channel
        self._finder = (Installed if importlib.util.find_spec("ansible") else Bare)(collections)
        self._known: dict[tuple[str, ...], Any] = {}

    def answer(self, request: Any) -> dict[str, Any]:
        kind, name, dirs = request["kind"], request["name"], request["dirs"]
        if kind == "lookup":
            return self._lookup(request)
        if request.get("only_own"):
            return {"value": None} if _own_function(kind, name, dirs)[0] else {"missing": True}
        key = (kind, name, *dirs)
        if key not in self._known:
            self._known[key] = self._function(kind, name, dirs)
        function = self._known[key]
        if function is None:
            return {"missing": True}
        if "args" not in request:
            return {"value": None}
        # Jinja hands its own state to a function so marked. Most want it only to be evaluated at run time.
        state = [None] if hasattr(function, "jinja_pass_arg") else []
        return {"value": function(*state, *request["args"], **request["kwargs"])}

    def _function(self, kind: str, name: str, dirs: list[str]) -> Any:
        function, failure = _own_function(kind, name, dirs)
        function = function or self._finder.function(kind, name)
        if function is None and failure:
            raise failure
        return function

    def _lookup(self, request: Any) -> dict[str, Any]:
        os.environ.clear()
        os.environ.update(request["env"])
        os.chdir(request["cwd"])
        plugin = self._finder.lookup(request["name"], request["dirs"], Templar(self._channel))
        if plugin is None:
            return {"missing": True}
        return {"value": plugin.run(request["args"], variables=Variables(self._channel), **request["kwargs"])}


def _describe(error: BaseException) -> str:
    if type(error).__name__.startswith("Ansible"):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if os.path.isfile(frame.filename)]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def main() -> None:
    channel = Channel()
    request = channel.receive()
    worker = Worker(channel, request["collections"])
    while True:
        try:
            channel.send(**worker.answer(request))
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            channel.send(error=_describe(error))
        request = channel.receive()
