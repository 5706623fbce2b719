"""The few parts of ansible-core that small plugins import, for when it is not installed."""

from __future__ import annotations

import collections.abc
import importlib.util
import os
import sys
import types
import urllib.parse
from typing import Any


class AnsibleError(Exception):
    def __init__(self, message: object = "", *_details: Any, **_named: Any) -> None:
        super().__init__(message)
        self.message = str(message)


class Display:
    """Shows nothing: a plugin's own messages are not part of a run's output."""

    verbosity = 0

    def __getattr__(self, _name: str) -> Any:
        return lambda *_args, **_named: None


class LookupBase:
    def __init__(self, loader: Any = None, templar: Any = None, **_named: Any) -> None:
        self._loader = loader
        self._templar = templar
        self._display = Display()
        self._options: dict[str, Any] = {}

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        documentation = getattr(sys.modules[type(self).__module__], "DOCUMENTATION", "")
        declared = (self._templar.parse_yaml(documentation) or {}).get("options") or {}
        for name, option in declared.items():
            sources = [
                (direct or {}, [name, *option.get("aliases", [])]),
                (var_options or {}, [entry["name"] for entry in option.get("vars", [])]),
                (os.environ, [entry["name"] for entry in option.get("env", [])]),
            ]
            given = [source[key] for source, keys in sources for key in keys if key in source]
            if not given and option.get("required") and not name.startswith("_"):
                raise AnsibleError(f"No setting was provided for required configuration: {name}")
            self._options[name] = _convert(given[0] if given else option.get("default"), option.get("type"))

    def get_option(self, name: str) -> Any:
        return self._options[name]

    def get_options(self) -> dict[str, Any]:
        return dict(self._options)

    def set_option(self, name: str, value: Any) -> None:
        self._options[name] = value

    def get_basedir(self, variables: Any) -> Any:
        return variables.get("role_path", variables.get("playbook_dir"))

    def find_file_in_search_path(self, variables: Any, subdir: str, name: str, ignore_missing: bool = False) -> Any:
        places = [
            os.path.join(base, inner, name) for base in variables["ansible_search_path"] for inner in (subdir, "")
        ]
        return next(filter(os.path.exists, places), None)

    @staticmethod
    def _flatten(terms: Any) -> list[Any]:
        return [item for term in terms for item in (term if isinstance(term, (list, tuple)) else [term])]


def _convert(value: Any, kind: str | None) -> Any:
    if not isinstance(value, str):
        return value
    if kind == "list":
        return [item.strip() for item in value.split(",")]
    converters: dict[str | None, Any] = {
        "int": int,
        "integer": int,
        "float": float,
        "bool": boolean,
        "boolean": boolean,
    }
    return converters.get(kind, str)(value)


def boolean(value: Any, strict: bool = True) -> bool:
    word = str(value).strip().lower()
    if word in ("y", "yes", "on", "1", "1.0", "true", "t"):
        return True
    if strict and word not in ("n", "no", "off", "0", "0.0", "false", "f"):
        raise TypeError("The value is not a valid boolean")
    return False


def to_text(value: Any, encoding: str = "utf-8", errors: Any = None, nonstring: str = "simplerepr") -> Any:
    if isinstance(value, bytes):
        return value.decode(encoding, "surrogateescape")
    return value if nonstring == "passthru" else str(value)


def to_bytes(value: Any, encoding: str = "utf-8", errors: Any = None, nonstring: str = "simplerepr") -> Any:
    if isinstance(value, bytes) or (nonstring == "passthru" and not isinstance(value, str)):
        return value
    return str(value).encode(encoding, "surrogateescape")


def raise_from(error: BaseException, cause: BaseException | None) -> None:
    raise error from cause


def listify_lookup_plugin_terms(terms: Any, templar: Any, *_options: Any, **_named: Any) -> Any:
    terms = templar.template(terms.strip() if isinstance(terms, str) else terms)
    return terms if isinstance(terms, (list, tuple, dict)) else [terms]


def install() -> None:
    names = ["Filter", "FilterType", "Lookup", "Options", "Parser", "Assertion", "Runtime", "Plugin"]
    errors = [f"Ansible{name}Error" for name in names] + ["AnsibleUndefinedVariable", "AnsibleFileNotFound"]
    converters = {"to_text": to_text, "to_native": to_text, "to_bytes": to_bytes}
    six = {
        "PY2": False,
        "PY3": True,
        "string_types": (str,),
        "integer_types": (int,),
        "text_type": str,
        "binary_type": bytes,
        "iteritems": lambda mapping: iter(mapping.items()),
        "itervalues": lambda mapping: iter(mapping.values()),
        "raise_from": raise_from,
    }
    contents: dict[str, dict[str, Any]] = {
        "errors": {"AnsibleError": AnsibleError, **{name: type(name, (AnsibleError,), {}) for name in errors}},
        "module_utils._text": converters,
        "module_utils.common.text.converters": converters,
        "module_utils.common._collections_compat": {
            name: getattr(collections.abc, name) for name in collections.abc.__all__
        },
        "module_utils.parsing.convert_bool": {"boolean": boolean},
        "module_utils.six": six,
        "module_utils.six.moves.urllib.parse": {name: getattr(urllib.parse, name) for name in urllib.parse.__all__},
        "plugins.lookup": {"LookupBase": LookupBase},
        "utils.display": {"Display": Display},
        "utils.listify": {"listify_lookup_plugin_terms": listify_lookup_plugin_terms},
        "utils.unsafe_proxy": {"AnsibleUnsafeText": str, "wrap_var": lambda value: value},
    }
    for name, members in contents.items():
        vars(_package(f"ansible.{name}")).update(members)
    # ansible-operator's image has this package, so plugins import it without declaring it.
    if not importlib.util.find_spec("six"):
        vars(_package("six")).update(six)


def _package(name: str) -> types.ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__ = []
        parent, _, last = name.rpartition(".")
        if parent:
            setattr(_package(parent), last, module)
    return sys.modules[name]
