#!/usr/bin/env python3
"""Compare rolecall with real ansible-core 2.18 on seeded random expressions and plays.

Run it with the Python that has ansible, jmespath, netaddr and passlib. It exits with 1 if anything differs.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from expressions import Case, generate
from oracle import Oracle, Outcome

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "crates/template/tests/template"
RECORDED = TESTS / "recorded.jsonl"
# Python's text for its own machinery, which holds addresses and is not the same in two runs.
MACHINERY = re.compile(r"at\W+0x[0-9a-f]{8}|Undefined\(hint|<bound method|[{\[]\.\.\.[}\]]", re.IGNORECASE)


def ours(cargo: list[str], cases: list[Case]) -> list[Outcome]:
    output = subprocess.check_output(
        [*cargo, "run", "--quiet", "--package", "template", "--example", "evaluate"],
        input="".join(json.dumps(case) + "\n" for case in cases).encode(),
        cwd=ROOT,
    )
    return [json.loads(line) for line in output.splitlines()]


def essence(outcome: Outcome) -> Outcome:
    return {key: value for key, value in outcome.items() if key != "message"}


def agree(expected: Outcome, got: Outcome) -> bool:
    # Some of Ansible's filters trip over an undefined value in their own words. We name the variable.
    return essence(got) == essence(expected) or (expected.get("error"), got.get("error")) == ("other", "undefined")


def compare_expressions(options: argparse.Namespace) -> bool:
    oracle = Oracle(TESTS / "variables.yml")
    cases = list(generate(options.seed, options.expressions))
    different, failing, unstable = [], 0, 0
    for case, got in zip(cases, ours(options.cargo, cases), strict=True):
        expected = oracle.outcome(case["mode"], case["template"])
        failing += "error" in expected
        if MACHINERY.search(expected.get("value", "")):
            unstable += 1
        elif not agree(expected, got):
            different.append((case, expected, got))
    for case, expected, got in sorted(different, key=lambda found: len(found[0]["template"])):
        print(f"{json.dumps(case, ensure_ascii=False)}\n  ansible:  {expected}\n  rolecall: {got}")
    print(
        f"{len(cases)} expressions, {failing} of them errors in Ansible, {unstable} not comparable: {len(different)} differ"
    )
    return not different


def compare_plays(options: argparse.Namespace) -> bool:
    subprocess.run([*options.cargo, "build", "--quiet", "--package", "rolecall"], cwd=ROOT, check=True)
    ansible = Path(sys.executable).with_name("ansible-playbook")
    command = [sys.executable, str(Path(__file__).with_name("plays.py")), f"--ansible={ansible}"]
    return subprocess.call([*command, f"--seed={options.seed}", f"--count={options.plays}"], cwd=ROOT) == 0


def record() -> None:
    """Ask Ansible again about every recorded case. A new line needs only `mode` and `template`."""
    oracle = Oracle(TESTS / "variables.yml")
    keys = dict.fromkeys(
        (case["mode"], case["template"]) for case in map(json.loads, RECORDED.read_bytes().splitlines())
    )
    cases = [{"mode": mode, "template": text, "expect": essence(oracle.outcome(mode, text))} for mode, text in keys]
    RECORDED.write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases), "utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--expressions", type=int, default=20_000, metavar="COUNT")
    parser.add_argument("--plays", type=int, default=300, metavar="COUNT")
    parser.add_argument(
        "--record", action="store_true", help=f"only refresh the answers in {RECORDED.relative_to(ROOT)}"
    )
    options = parser.parse_args()
    options.cargo = shlex.split(os.environ.get("CARGO", "cargo"))
    if options.record:
        record()
        return 0
    expressions_agree = compare_expressions(options)
    plays_agree = options.plays == 0 or compare_plays(options)
    return 0 if expressions_agree and plays_agree else 1


if __name__ == "__main__":
    sys.exit(main())
