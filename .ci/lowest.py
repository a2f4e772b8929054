"""Print each dependency in pyproject.toml, pinned to the lowest version that it allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"]:
    if not (bound := re.match(r"([\w.-]+)>=([\w.]+)", requirement)):
        raise SystemExit(f"the dependency {requirement} has no lower bound; write it as NAME>=VERSION")
    print(f"{bound[1]}=={bound[2]}")
