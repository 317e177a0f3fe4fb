"""Installed as users install it, outside the checkout, it does its main job."""

import json
import shutil
import subprocess

import pytest

import importer
from importer.version import VERSION
from tests.support.environments import ROOT, environment_with, uv

IMPORT_EVERY_MODULE = """
import importer, pkgutil
for module in pkgutil.walk_packages(importer.__path__, "importer."):
    if not module.name.endswith(".postgres"):  # An extra.
        __import__(module.name)
"""


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "importer", folder / "importer", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    uv("build", "--wheel", "--out-dir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "--message=Test"]):
        subprocess.run(["git", *arguments], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_it_imports_the_examples_with_only_its_declared_dependencies(package, source, tmp_path, sqlite_uri):
    programs = environment_with(tmp_path / "environment", package(source))
    shutil.rmtree(source)

    def run(*arguments):
        return subprocess.check_output([programs / "mlflow-backfill", *arguments], cwd=tmp_path, text=True)

    assert VERSION in run("--version")
    report = json.loads(run("import", ROOT / "examples", "--tracking-uri", sqlite_uri, "--report", "r.html", "--json"))
    expected = {training.name: training.points for training in importer.inspect(ROOT / "examples").trainings}
    assert {run["summary"]["name"]: run["summary"]["points"] for run in report["runs"]} == expected
    assert "gpt2-resumed" in (tmp_path / "r.html").read_text()
    subprocess.run([programs / "python", "-c", IMPORT_EVERY_MODULE], cwd=tmp_path, check=True)
