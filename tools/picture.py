#!/usr/bin/env python3
"""Runs a command in a real terminal (tmux), and prints what that shows at the end as an SVG.

tools/picture.py 'rolecall dev examples/memcached --once' > docs/images/dev.svg
"""

import re
import shlex
import subprocess
import sys
import tempfile
from html import escape

COLUMNS = 120
CELL_WIDTH, LINE_HEIGHT, MARGIN = 8.4, 20, 16
COLOURS = {"31": "#ff7b72", "32": "#56d364", "33": "#e3b341"}
PLAIN, DIM, BACKGROUND = "#e6edf3", "#8b949e", "#0d1117"


def capture(command: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null"]
        script = f"echo {shlex.quote('$ ' + command)}; {command}; tmux wait-for -S ended; read _"
        subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", "100", "sh", "-c", script], check=True)
        try:
            subprocess.run([*tmux, "wait-for", "ended"], check=True)
            return subprocess.check_output([*tmux, "capture-pane", "-p", "-e"], text=True).rstrip().splitlines()
        finally:
            subprocess.run([*tmux, "kill-session"], check=True)


def draw(lines: list[str]) -> str:
    rows = []
    colour, weight = "", ""
    for number, line in enumerate(lines):
        spans = []
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                bold = ' font-weight="bold"' if weight == "1" else ""
                fill = colour or (DIM if weight == "2" else PLAIN)
                spans.append(f'<tspan fill="{fill}"{bold}>{escape(text)}</tspan>')
                continue
            for code in codes.split(";"):
                colour = "" if code in ("", "0", "39") else COLOURS.get(code, colour)
                weight = "" if code in ("", "0", "22") else code if code in ("1", "2") else weight
        y = MARGIN + 14 + number * LINE_HEIGHT
        rows.append(f'<text x="{MARGIN}" y="{y}" xml:space="preserve">{"".join(spans)}</text>')
    width, height = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, len(lines) * LINE_HEIGHT + 2 * MARGIN
    font = 'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" {font}>',
            f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
            *rows,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    print(draw(capture(sys.argv[1])))
