#!/usr/bin/env python3
"""Compare rolecall with real ansible-core 2.18 on seeded random expressions and plays.

Run it with the Python that has ansible, jmespath, netaddr and passlib. It exits with 1 if anything differs.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

import expressions
import plays

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


def build(*what: str) -> None:
    subprocess.run([*shlex.split(os.environ.get("CARGO", "cargo")), "build", "--quiet", *what], cwd=ROOT, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--expressions", type=int, default=20_000, metavar="COUNT")
    parser.add_argument("--plays", type=int, default=300, metavar="COUNT")
    parser.add_argument("--record", action="store_true", help="only ask Ansible again about the recorded expressions")
    options = parser.parse_args()
    if options.record:
        expressions.record()
        return 0
    build("--package", "template", "--example", "evaluate", "--package", "rolecall", "--bin", "rolecall")
    agreements = [
        expressions.compare(options.seed, options.expressions, TARGET / "debug/examples/evaluate"),
        plays.compare(options.seed, options.plays, TARGET / "debug/rolecall", TARGET / "plays"),
    ]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
