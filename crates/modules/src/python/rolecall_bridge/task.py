"""Runs one task through the installed ansible-core."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Any

from wire import Channel


def main() -> None:
    channel = Channel()
    request = channel.receive()
    if not importlib.util.find_spec("ansible"):
        channel.send(missing="ansible-core")
        return
    from ansible.errors import AnsibleError
    from ansible.plugins import loader

    try:
        loader.init_plugin_loader(request["collections"])
        for directory in request["modules"]:
            loader.module_loader.add_directory(directory)
        for directory in request["module_utils"]:
            loader.module_utils_loader.add_directory(directory)
        if loader.action_loader.has_plugin(request["name"], collection_list=request["search"]):
            channel.send(value=_run(request, channel.ask("variables")))
        elif loader.module_loader.has_plugin(request["name"], collection_list=request["search"]):
            channel.send(value=_run(request, {}))
        else:
            channel.send(missing="module")
    except AnsibleError as error:
        channel.send(error=str(error))


def _run(request: Any, known: dict[str, Any]) -> dict[str, Any]:
    from ansible.executor.task_queue_manager import TaskQueueManager
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.playbook.play import Play
    from ansible.playbook.task import Task
    from ansible.plugins.callback import CallbackBase
    from ansible.utils.unsafe_proxy import wrap_var
    from ansible.vars.manager import VariableManager

    outcome: dict[str, Any] = {}

    class Collect(CallbackBase):  # type: ignore[misc]
        def v2_runner_on_ok(self, result: Any, **_named: Any) -> None:
            outcome.update(result._result)

        def v2_runner_on_failed(self, result: Any, **_named: Any) -> None:
            outcome.update(result._result, failed=True)

        v2_runner_on_unreachable = v2_runner_on_failed

        def v2_runner_on_skipped(self, result: Any, **_named: Any) -> None:
            outcome.update(result._result, skipped=True)

    # The task belongs to no role here, but must find files where its role keeps them.
    Task.get_search_path = lambda _task: list(request["search_path"])
    files = DataLoader()
    files.set_basedir(os.getcwd())
    inventory = InventoryManager(loader=files, sources="localhost,")
    variables = VariableManager(loader=files, inventory=inventory)
    variables.set_nonpersistent_facts("localhost", wrap_var(known))
    source = {
        "hosts": "localhost",
        "gather_facts": False,
        "collections": request["search"],
        "check_mode": request["check"],
        "diff": request["diff"],
        "vars": {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "ansible_pipelining": True,
        },
        # The arguments have been rendered already, so what looks like a template in them is data.
        "tasks": [{"action": request["name"], "args": wrap_var(request["args"])}],
    }
    play = Play.load(source, variable_manager=variables, loader=files)
    queue = TaskQueueManager(inventory, variables, files, passwords={}, stdout_callback=Collect(), forks=1)
    try:
        queue.run(play)
    finally:
        queue.cleanup()
    return {key: value for key, value in outcome.items() if not key.startswith("_ansible_") and key != "invocation"}
