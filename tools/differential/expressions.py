"""Evaluate generated templates with both evaluators. Value, type, unsafety and kind of error must agree."""

import json
import re
import subprocess
from pathlib import Path

from grammar import Case, generate
from oracle import Oracle, Outcome

TESTS = Path(__file__).resolve().parents[2] / "crates/template/tests/template"
RECORDED = TESTS / "recorded.jsonl"
# Python's text for its own machinery, which holds addresses and is not the same in two runs.
MACHINERY = re.compile(
    r"at\W+0x[0-9a-f]{8}|Undefined\(hint|<bound method|NotImplemented|[{\[]\.\.\.[}\]]", re.IGNORECASE
)


# A list or a mapping that holds itself is past our limit on nesting.
HOLDS_ITSELF = "or holds itself"
# YAML marks a date that occurs twice as one object. Our dates have no identity, so we write it out twice.
ANCHORED_DATE = re.compile(r"&id\d+ \W*\d{4}-\d\d-\d\d")


def ours(evaluator: Path, cases: list[Case]) -> list[Outcome]:
    output = subprocess.check_output([evaluator], input="".join(json.dumps(case) + "\n" for case in cases).encode())
    return [json.loads(line) for line in output.splitlines()]


def essence(outcome: Outcome) -> Outcome:
    return {key: value for key, value in outcome.items() if key != "message"}


def is_comparable(expected: Outcome, got: Outcome) -> bool:
    value = expected.get("value", "")
    return not (MACHINERY.search(value) or ANCHORED_DATE.search(value) or HOLDS_ITSELF in got.get("message", ""))


def agree(expected: Outcome, got: Outcome) -> bool:
    # Some of Ansible's filters trip over an undefined value in their own words. We name the variable.
    return essence(got) == essence(expected) or (expected.get("error"), got.get("error")) == ("other", "undefined")


def compare(seed: int, count: int, evaluator: Path) -> bool:
    """Print each difference, and tell whether there was none."""
    oracle = Oracle(TESTS / "variables.yml")
    cases = list(generate(seed, count))
    different, failing, unstable = [], 0, 0
    for case, got in zip(cases, ours(evaluator, cases), strict=True):
        expected = oracle.outcome(case["mode"], case["template"])
        failing += "error" in expected
        if not is_comparable(expected, got):
            unstable += 1
        elif not agree(expected, got):
            different.append((case, expected, got))
    for case, expected, got in sorted(different, key=lambda found: len(found[0]["template"])):
        print(f"{json.dumps(case, ensure_ascii=False)}\n  ansible:  {expected}\n  rolecall: {got}")
    print(f"{count} expressions, {failing} errors in Ansible, {unstable} not comparable: {len(different)} differ")
    return not different


def record() -> None:
    """Ask Ansible again about every recorded case. A new line needs only `mode` and `template`."""
    oracle = Oracle(TESTS / "variables.yml")
    keys = dict.fromkeys(
        (case["mode"], case["template"]) for case in map(json.loads, RECORDED.read_bytes().splitlines())
    )
    cases = [{"mode": mode, "template": text, "expect": essence(oracle.outcome(mode, text))} for mode, text in keys]
    RECORDED.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases), "utf-8")
