"""pyproject.toml declares what the package imports, and nothing more."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
MODULE_NAMES = {"scikit-learn": "sklearn", "python-calamine": "python_calamine"}
# Imported only to handle a frame that the caller made with them.
CALLERS_OWN = {"dask", "polars", "pyspark"}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
            yield from (module.partition(".")[0] for module in modules)


def test_the_dependencies_are_the_packages_that_are_imported():
    project = SETTINGS["project"]
    extras = project["optional-dependencies"]
    names = [re.match(r"[\w-]+", line)[0] for line in (*project["dependencies"], *extras["plot"])]
    imported = {name for path in (ROOT / "treerules").rglob("*.py") for name in imported_packages(path)}
    outside = imported - sys.stdlib_module_names - CALLERS_OWN - {"treerules"}
    assert outside == {MODULE_NAMES.get(name, name) for name in names}


def test_the_engine_asks_for_the_same_lowest_versions():
    engine = tomllib.loads((ROOT / "packaging/engine/pyproject.toml").read_text("utf-8"))["project"]
    wanted = {line.partition(",<")[0] for line in (*engine["dependencies"], *engine["optional-dependencies"]["sql"])}
    assert wanted <= set(SETTINGS["project"]["dependencies"])
    assert engine["requires-python"] == SETTINGS["project"]["requires-python"]
