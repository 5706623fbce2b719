import os
import shutil
import sys
from pathlib import Path

os.chdir(sys.argv[1])
for name in ("app", "t", "z", "s"):
    os.mkdir(name)
Path("app/note").write_text("note")
Path("app/run").write_text("run")
Path("app/run").chmod(0o755)
shutil.make_archive("a", "gztar", base_dir="app")
shutil.make_archive("a", "zip", base_dir="app")
