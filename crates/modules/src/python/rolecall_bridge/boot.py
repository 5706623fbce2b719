"""Loads the rest of the bridge from standard input. The arguments are the program to run and the bridge's size."""

import json
import os
import sys
import types

# A run's directory may hold anything, and must not be searched for modules.
sys.path[:] = filter(None, sys.path)

# Unbuffered, so that the request which follows stays in the pipe.
size, sources = int(sys.argv.pop()), b""
while len(sources) < size:
    sources += os.read(0, size - len(sources)) or sys.exit(1)
for name, source in json.loads(sources).items():
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, f"<rolecall {name}>", "exec"), vars(module))  # noqa: S102
sys.modules[sys.argv.pop()].main()
