"""A stand-in for `limactl`. It keeps instances as folders, logs its calls, and is no virtual machine.

`shell` runs the guest's program on this machine, where that makes its own namespaces, or else the file
`_config/guest.py` in its place. It runs nothing else that it is given.
"""

import json
import os
import shutil
import sys
from pathlib import Path

home = Path(os.environ["LIMA_HOME"])
with (home / "_calls").open("a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
verb, *words = sys.argv[1:]
names = [word for word in words if not word.startswith("--")]
options = dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)

if verb == "create":
    (home / options["--name"]).mkdir()
    shutil.copy(names[0], home / options["--name"] / "lima.yaml")
elif verb == "clone":
    shutil.copytree(home / names[0], home / names[1])
elif verb == "list":
    files = [home / names[0] / "lima.yaml", *home.glob("_config/override.yaml")]
    lines = [line.split(": ", 1) for file in files for line in file.read_text().splitlines()]
    config = {key: json.loads(value) for key, value in lines if value != "[]"}
    print(json.dumps({"name": names[0], "status": "Stopped", "config": config}))
elif verb == "delete" and not (home / "_config/protected").exists():
    shutil.rmtree(home / names[0])
elif verb == "shell" and "python3" in words:
    scripted = home / "_config/guest.py"
    arguments = [scripted] if scripted.exists() else words[words.index("python3") + 1 :]
    os.execv(sys.executable, [sys.executable, *arguments])
