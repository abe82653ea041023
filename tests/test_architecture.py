import ast
from pathlib import Path

import pytest

import flawsmith

SOURCE = Path(flawsmith.__file__).parent
LAYERS = [
    "errors progress parallel seeds team",
    "imaging vibration networks",
    "data",
    "formats training",
    "pretrained",
    "metrics painting",
    "generators judges",
    "selection storage report",
    "studies",
    "api",
    "cli",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


@pytest.mark.parametrize("package", LEVELS)
def test_imports_point_one_way(package):
    files = [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/**/*.py")]
    modules = {n.module for f in files for n in ast.walk(ast.parse(f.read_bytes())) if isinstance(n, ast.ImportFrom)}
    imported = {module.split(".")[1] for module in modules if module.startswith("flawsmith.")} - {package}
    assert files
    assert {name for name in imported if LEVELS[name] >= LEVELS[package]} == set()
