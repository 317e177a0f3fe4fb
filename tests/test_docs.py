"""The manual keeps up with the product."""

import re
from pathlib import Path

import click
import pytest

from importer.cli import main
from importer.model import Cause, Outcome
from importer.uploader.mapping import tags
from tests.support.stories import resumed

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def anchors(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {flag for option in options for flag in option.opts}


def documented_flags():
    """The commands that the table of flags gives for each."""
    rows = re.findall(r"^\| `(--[\w-]+)[^|]*\| ([^|]+) \|", page("commands.md"), re.MULTILINE)
    return {flag: set(main.commands) if where == "all" else set(where.split(", ")) for flag, where in rows}


@pytest.mark.parametrize("name", main.commands)
def test_each_command_has_a_section(name):
    assert f"\n## {name}\n" in page("commands.md")


@pytest.mark.parametrize("name", main.commands)
def test_the_table_of_flags_gives_each_command_exactly_its_own(name):
    assert {flag for flag, commands in documented_flags().items() if name in commands} == flags(main.commands[name])


def test_the_reference_lists_exactly_the_tags_that_are_written():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "importer/uploader").rglob("*.py"))
    written = {*re.findall(r'"(backfill\.\w+)"', source), *tags.of_training(resumed(), {})}
    assert set(re.findall(r"`(backfill\.\w+)`", page("reference.md"))) - {"backfill.toml"} == written


@pytest.mark.parametrize("value", [*Outcome, *Cause])
def test_each_outcome_and_cause_is_explained(value):
    assert f"`{value}`" in page("reference.md")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_in_examples_use_flags_that_exist(path):
    text = path.read_text(encoding="utf-8").replace("\\\n", " ")
    calls = re.findall(rf"mlflow-backfill ({'|'.join(main.commands)})\b([^\n`|]*)", text)
    used = {(name, flag) for name, rest in calls for flag in re.findall(r" (--[\w-]+)", rest)}
    assert {(name, flag) for name, flag in used if flag not in {"--help", *flags(main.commands[name])}} == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_between_pages_lead_somewhere(path):
    targets = re.findall(r"\]\((?!\w+://)([\w./-]+)[#)]", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_to_sections_lead_somewhere(path):
    links = re.findall(r"\]\(([\w./-]+\.md)?#([\w-]+)\)", path.read_text(encoding="utf-8"))
    assert [(name, anchor) for name, anchor in links if anchor not in anchors(path.parent / (name or path.name))] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in readme] == []
