"""Make random projects: plays, roles, includes, blocks, handlers, tags and loops, with a few variables in many layers."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Json = dict[str, Any]

VARIABLES = ("a", "b", "c")
TAGS = ("red", "blue", "always", "never")
ROLES = ("r0", "r1", "r2")
TOPICS = ("h0", "h1", "topic")
SHOWN = " ".join(f"{{{{ {name} | default('-') }}}}" for name in (*VARIABLES, "item", "role_name"))
CONDITIONS = (True, False, "a is defined", "b is not defined", "c | default('') is search('fact')", ["1 < 2", "true"])
IGNORING = (True, True, False, "{{ a is defined }}")
MAY_BE_UNDEFINED = "{{ c if item | default('y') == 'y' else 'first' }}"
RESULT_FIELDS = "{{ last | default({}) | dict2items | rejectattr('key', 'in', ['msg', 'results']) | items2dict }}"


@dataclass(frozen=True)
class Context:
    """Where a list of tasks stands."""

    directory: str
    roles: tuple[str, ...]
    """Those that it may use. A role uses only later ones, so nothing recurses."""
    depth: int = 0

    def deeper(self) -> "Context":
        return replace(self, depth=self.depth + 1)


class Project:
    """The files and arguments for one seed."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.files: dict[str, Any] = {}
        self.serial = 0
        for index, role in enumerate(ROLES):
            self.add_role(role, ROLES[index + 1 :])
        for name in ("group_vars/all.yml", "host_vars/localhost.yml"):
            if self.chance(0.3):
                self.files[name] = self.variables("inventory")
        self.files["play.yml"] = [self.play() for _ in range(self.random.choice((1, 1, 2)))]
        flags = (["--tags", "red"], ["--skip-tags", "blue"], ["--tags", "untagged,never"], ["-e", "c=extra"])
        self.arguments = [word for flag in flags if self.chance(0.12) for word in flag]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def label(self, kind: str) -> str:
        self.serial += 1
        return f"{kind}{self.serial}"

    def variables(self, layer: str) -> Json:
        return {name: self.label(layer) for name in self.random.sample(VARIABLES, self.random.choice((1, 1, 2)))}

    def some(self, **choices: tuple[float, Callable[[], Any]]) -> Json:
        return {key: make() for key, (probability, make) in choices.items() if self.chance(probability)}

    def keywords(self, layer: str) -> Json:
        return self.some(
            vars=(0.3, lambda: self.variables(layer)),
            when=(0.15, lambda: self.random.choice(CONDITIONS)),
            tags=(0.15, lambda: [self.random.choice(TAGS)]),
            ignore_errors=(0.15, lambda: self.chance(0.8)),
        )

    def loop(self) -> Json:
        forms: list[Json] = [
            {"loop": ["x", "y"]},
            {"loop": []},
            {"with_items": [["x"], "y"]},
            {"loop": "{{ [a | default('z')] }}"},
            {"loop": ["x", "y"], "loop_control": {"loop_var": "b", "label": "shown"}},
            {"loop": ["x", "y", "z"], "loop_control": {"break_when": "item == 'y'"}},
        ]
        return self.random.choice(forms) if self.chance(0.2) else {}

    def play(self) -> Json:
        context = Context("", ROLES)
        self.files["vars.yml"] = self.variables("file")
        return {
            "hosts": "localhost",
            "gather_facts": False,
            "tasks": self.tasks(context, 4),
            "handlers": self.handlers(TOPICS[:2]),
        } | self.some(
            vars=(0.5, lambda: self.variables("play")),
            vars_files=(0.2, lambda: ["vars.yml"]),
            force_handlers=(0.2, lambda: True),
            roles=(0.6, lambda: [self.role_use(ROLES) for _ in range(self.random.randint(1, 3))]),
            pre_tasks=(0.3, lambda: self.tasks(context, 2)),
            post_tasks=(0.3, lambda: self.tasks(context, 2)),
        )

    def handlers(self, names: tuple[str, ...]) -> list[Json]:
        listening = [{"name": self.label("listener"), "listen": "topic", "debug": {"msg": SHOWN}}]
        named = [{"name": name, "debug": {"msg": f"{self.label('handler')} {SHOWN}"}} for name in names]
        for handler in named:
            handler |= self.some(changed_when=(0.3, lambda: True), failed_when=(0.05, lambda: True))
            handler |= self.some(notify=(0.3, lambda: "topic"), when=(0.1, lambda: self.random.choice(CONDITIONS)))
        return self.random.sample(named + listening, len(named) + 1)

    def add_role(self, name: str, later: tuple[str, ...]) -> None:
        context = Context(f"roles/{name}/tasks/", later, depth=1)
        parts = {"tasks": self.tasks(context, 2)} | self.some(
            defaults=(0.6, lambda: self.variables(f"{name}default")),
            vars=(0.4, lambda: self.variables(f"{name}var")),
            handlers=(0.3, lambda: self.handlers(TOPICS[:1])),
        )
        parts["meta"] = self.some(
            dependencies=(0.4 if later else 0, lambda: [self.role_use(later)]), allow_duplicates=(0.2, lambda: True)
        )
        self.files |= {f"roles/{name}/{part}/main.yml": content for part, content in parts.items()}

    def role_use(self, roles: tuple[str, ...]) -> Json:
        params = self.variables("param") if self.chance(0.25) else {}
        return {"role": self.random.choice(roles)} | params | (self.keywords("use") if self.chance(0.5) else {})

    def tasks(self, context: Context, most: int) -> list[Json]:
        return [self.step(context) for _ in range(self.random.randint(1, most))] + [self.probe()]

    def probe(self) -> Json:
        return {"name": self.label("probe"), "debug": {"msg": SHOWN}}

    def step(self, context: Context) -> Json:
        nests = context.depth < 3
        kinds = {
            self.action: 10,
            self.meta: 1,
            self.block: 3 * nests,
            self.task_file: 3 * nests,
            self.role_task: 2 * (nests and bool(context.roles)),
        }
        return self.random.choices(list(kinds), list(kinds.values()))[0](context)

    def action(self, context: Context) -> Json:
        actions: list[tuple[int, Callable[[], Json]]] = [
            (4, lambda: {"debug": {"msg": SHOWN}}),
            (2, lambda: {"debug": {"msg": RESULT_FIELDS}}),
            (2, lambda: {"set_fact": self.variables("fact")}),
            (1, lambda: {"include_vars": self.file(context.directory, "vars", self.variables("included"))}),
            (1, lambda: {"fail": {"msg": "stop"}, "ignore_errors": self.random.choice(IGNORING)}),
            (1, lambda: {"debug": {"msg": MAY_BE_UNDEFINED}, "ignore_errors": self.random.choice(IGNORING)}),
            (1, lambda: {"assert": {"that": self.random.choice(CONDITIONS[2:]), "quiet": True}}),
        ]
        make = self.random.choices([make for _, make in actions], [weight for weight, _ in actions])[0]
        task = make() | self.keywords("task") | self.loop()
        task |= self.some(
            changed_when=(0.35, lambda: self.random.choice((True, True, "a is defined"))),
            failed_when=(0.1, lambda: self.random.choice((False, "item | default('') == 'y'"))),
            notify=(0.4, lambda: self.random.choice(TOPICS)),
            no_log=(0.05, lambda: self.chance(0.7)),
            run_once=(0.05, lambda: True),
            register=(0.3 if "include_vars" not in task else 0, lambda: "last"),
        )
        if self.chance(0.07):
            task |= {
                "register": "tried",
                "until": "tried.attempts > 1",
                "retries": self.random.randint(0, 2),
                "delay": 0,
            }
        return {"name": self.label("task")} | task

    def meta(self, context: Context) -> Json:
        actions = ["flush_handlers"] * 5 + ["noop", "end_play", "end_host"] + ["end_role"] * 2 * bool(context.directory)
        return {"meta": self.random.choice(actions)} | self.some(when=(0.4, lambda: self.random.choice(CONDITIONS)))

    def block(self, context: Context) -> Json:
        inner = context.deeper()
        body = self.tasks(inner, 2)
        if self.chance(0.4):
            body.insert(self.random.randint(0, len(body)), {"name": self.label("fail"), "fail": {}})
        sections = self.some(rescue=(0.75, lambda: self.tasks(inner, 1)), always=(0.4, lambda: self.tasks(inner, 1)))
        notify = self.some(notify=(0.15, lambda: self.random.choice(TOPICS)))
        return {"block": body} | sections | notify | self.keywords("block")

    def file(self, directory: str, kind: str, content: Any) -> str:
        name = f"{self.label(kind)}.yml"
        self.files[directory + name] = content
        return name

    def task_file(self, context: Context) -> Json:
        return self.brought_in("tasks", {"file": self.file(context.directory, "more", self.tasks(context.deeper(), 2))})

    def role_task(self, context: Context) -> Json:
        options = self.some(public=(0.3, lambda: self.chance(0.7)), allow_duplicates=(0.15, lambda: False))
        return self.brought_in("role", {"name": self.random.choice(context.roles)} | options)

    def brought_in(self, what: str, args: Json) -> Json:
        if self.chance(0.4):
            return {f"import_{what}": args} | self.keywords("import")
        args |= self.some(apply=(0.3, lambda: self.keywords("apply")))
        return {"name": self.label("include"), f"include_{what}": args} | self.keywords("include") | self.loop()

    def write(self, directory: Path) -> None:
        for name, content in self.files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(f"---\n{json.dumps(content, indent=1)}\n")
        (directory / "args.txt").write_text(" ".join(self.arguments) + "\n")
