"""Run generated projects with both programs. They must exit alike and print the same, but for the wording of failures."""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from difflib import unified_diff
from pathlib import Path

from projects import Project

ANSIBLE = Path(sys.executable).with_name("ansible-playbook")
MOST_PER_SEED = 1_000_000
# Ansible exits so after `end_play` in a block inside a `rescue`. We deliberately take that for a rescue like any other.
FAILS_WITH_NO_FAILURE = re.compile(r"meta\]\n(PLAY \[.*\n)?PLAY RECAP\n.* failed=0 .* rescued=[1-9].*\nexit 2\n\Z")
FAILURE_DETAILS = re.compile(
    r"^((?:fatal:|failed:|FAILED) .*?)(?: =>|Result was:) \{(?:\n(?: .*\n)*\}|.*)$", re.MULTILINE
)


def transcript(command: list[str | Path], project: Project) -> str:
    """The exit code and the output, without paths and the details of failures."""
    with tempfile.TemporaryDirectory(prefix="plays-") as name:
        directory = Path(name).resolve()
        project.write(directory)
        environment = {"PATH": os.environ["PATH"], "HOME": name, "ANSIBLE_NOCOLOR": "1", "LC_ALL": "C.UTF-8"}
        argv = [*command, "play.yml", *project.arguments]
        ran = subprocess.run(
            argv, cwd=directory, env=environment, input="", capture_output=True, text=True, check=False
        )
    output = FAILURE_DETAILS.sub(r"\1", ran.stdout.replace(str(directory), "."))
    return "".join(f"{line.rstrip(' *')}\n" for line in output.splitlines() if line) + f"exit {ran.returncode}\n"


def ansible_transcript(project: Project, work: Path) -> str:
    """Ansible takes seconds for a project, so its answer is kept in `work`."""
    answer = work / hashlib.sha256(json.dumps([project.files, project.arguments]).encode()).hexdigest()
    if not answer.exists():
        answer.write_text(transcript([ANSIBLE], project))
    return answer.read_text()


def difference(seed: int, rolecall: Path, work: Path) -> str | None:
    """Empty if there is none, and None if the project is not comparable."""
    project = Project(seed)
    expected, got = ansible_transcript(project, work), transcript([rolecall, "play"], project)
    if expected == got:
        return ""
    if FAILS_WITH_NO_FAILURE.search(expected):
        return None
    kept = work / f"seed-{seed}"
    project.write(kept)
    lines = unified_diff(expected.splitlines(True), got.splitlines(True), "ansible-playbook", "rolecall play")
    return f"the project in {kept} differs\n" + "".join(list(lines)[:20])


def compare(seed: int, count: int, rolecall: Path, work: Path) -> bool:
    """Print each difference, and tell whether there was none."""
    work.mkdir(parents=True, exist_ok=True)
    seeds = range(seed * MOST_PER_SEED, seed * MOST_PER_SEED + count)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = list(pool.map(lambda own: difference(own, rolecall, work), seeds))
    different = [report for report in reports if report]
    print(*different, f"{count} plays, {reports.count(None)} not comparable: {len(different)} differ", sep="\n")
    return not different
