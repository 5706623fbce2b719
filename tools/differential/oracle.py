"""Evaluate cases with real Ansible, in this process. crates/template/tests/template/case.rs is its twin."""

import copy
import os
import warnings
from pathlib import Path
from typing import Any

# Ansible reads these when it is first imported.
os.environ |= {
    "ANSIBLE_JINJA2_EXTENSIONS": "jinja2.ext.do,jinja2.ext.loopcontrols",
    "ANSIBLE_DEPRECATION_WARNINGS": "0",
    "TZ": "UTC",
}

import jinja2
from ansible import constants
from ansible.errors import AnsibleUndefinedVariable
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.conditional import Conditional
from ansible.plugins.loader import init_plugin_loader
from ansible.template import Templar
from ansible.template.native_helpers import _is_unsafe
from ansible.utils.display import Display

Outcome = dict[str, Any]


def as_a_module_gets(value: Any) -> Any:
    """The value with all its text as plain `str`, and pairs of surrogates joined."""
    if isinstance(value, str | jinja2.Undefined):
        return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {as_a_module_gets(key): as_a_module_gets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(as_a_module_gets, value))
    return value


class Oracle:
    def __init__(self, variables: Path) -> None:
        warnings.simplefilter("ignore")
        Display().warning = lambda *_args, **_kwargs: None
        init_plugin_loader()
        self.loader = DataLoader()
        self.variables = self.loader.load_from_file(str(variables))
        self.templar = Templar(self.loader, self.variables)
        constants.DEFAULT_JINJA2_NATIVE = True
        self.native_templar = Templar(self.loader, self.variables)
        constants.DEFAULT_JINJA2_NATIVE = False

    def outcome(self, mode: str, text: str) -> Outcome:
        try:
            value = self.evaluate(mode, text)
        except Exception as error:  # noqa: BLE001 - a filter may raise anything, and a task fails for any of it.
            undefined = isinstance(error, AnsibleUndefinedVariable | jinja2.UndefinedError)
            return {"error": "undefined" if undefined else "other", "message": str(error)}
        return {"value": repr(as_a_module_gets(value)), "unsafe": _is_unsafe(value)}

    def evaluate(self, mode: str, text: str) -> Any:
        if mode == "value":
            return self.templar.template(text)
        if mode == "native":
            return self.native_templar.template(text)
        if mode == "file":
            return self.templar.do_template(text, escape_backslashes=False)
        if mode == "stock":
            # Plain Jinja works on the variables themselves, and `indent` appends to a list that it is given.
            return jinja2.Template(text).render(copy.deepcopy(self.variables))
        return Conditional(self.loader)._check_conditional(text, self.templar, self.variables)
