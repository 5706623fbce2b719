"""Make random templates from grammar.txt."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

Case = dict[str, str]

SYMBOL = re.compile(r"\$([a-zA-Z_]+)")
MODES = {"value": 10, "condition": 2, "file": 3, "native": 2, "stock": 1}
WRONG_TYPE_CHANCE = 0.04
NO_BRACKETS_CHANCE = 0.08


class Grammar:
    def __init__(self, path: Path) -> None:
        self.rules: dict[str, list[str]] = {}
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("  "):
                next(reversed(self.rules.values())).extend(line[2:].split(" ¦ "))
            elif line.endswith(":") and not line.startswith("#"):
                self.rules[line[:-1]] = []

    def expand(self, chance: random.Random, name: str, depth: int) -> str:
        is_expression = name[0].isupper()
        if is_expression and chance.random() < WRONG_TYPE_CHANCE:
            name = "Any"
        choices = self.rules[name]
        if depth <= 0 or (is_expression and chance.random() < 0.2):
            choices = self.rules.get(f"plain_{name.lower()}", choices)
        choice = chance.choice(choices)
        below = depth - 1 if name.lower() in ("body", "statement") or is_expression and name != "Any" else depth
        text = SYMBOL.sub(lambda symbol: self.expand(chance, symbol[1], below), choice)
        bracketed = is_expression and " " in choice and chance.random() >= NO_BRACKETS_CHANCE
        return f"({text})" if bracketed else text


def generate(seed: int, count: int) -> Iterator[Case]:
    grammar = Grammar(Path(__file__).with_name("grammar.txt"))
    chance = random.Random(seed)
    for _ in range(count):
        [mode] = chance.choices(list(MODES), list(MODES.values()))
        text = grammar.expand(chance, mode if mode in grammar.rules else "template", chance.choice([1, 1, 2, 2, 3]))
        yield {"mode": mode, "template": text.replace("¶", "\n").replace("∅", "")}
