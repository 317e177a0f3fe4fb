import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from importer.config import Config, load_config
from importer.errors import UsageError
from tests.support.archives import config_from


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("excludes = ['a']", "`excludes` is not a setting; did you mean `exclude`?"),
        ("open-archives = true", "did you mean `open_archives`?"),
        ("PATHS = 'a'", "did you mean `paths`?"),
        ("[metrics]\nrenam = {}", "`metrics.renam` is not a setting; did you mean `rename`?"),
        ("[metrics]\nzzz = 1", "choose from `drop`, `rename`, `thin`"),
        ("[metrics]\nexclude = 'a'", "`metrics.exclude` belongs at the top of the file"),
        ("prune = 'no'", "`prune` must be true or false"),
        ("paths = ['a', 3]", "`paths[2]` must be text"),
        ("workers = 0", "`workers` must be a whole number from 1"),
        ("metrics = 3", "`metrics` must be a table"),
        ("metrics.thin = true", "`metrics.thin` must be a whole number"),
        ("timezone = 'Europe/Pariss'", "did you mean `Europe/Paris`?"),
        ("exclude = 'rank[9-1]'", "`exclude` is not a glob"),
        ("exclude = '*.{out,err}'", "`exclude` cannot use `{...}`"),
        ("experiment = 'team-{user}'", "put a template under `[[rules]]`"),
        ("name = '{nmae}'", "`name` uses `{nmae}`, which no `match` gives it; did you mean `name`?"),
        ("[[rules]]\nowner = 'a'", "`rules[1]` needs a `match`"),
        ("[[rules]]\nmatch = '{user}'\ntags.by = '{usr}'", "`rules[1].tags.by` uses `{usr}`"),
        ("[[rules]]\nmatch = '{a}/{a}'", "`rules[1].match` is not a glob"),
        ("tags.backfill.id = 'a'", "`tags.backfill.id` is a tag that MLflow or this program sets"),
        ("[tags]\n'a@b' = 'c'", "`tags.a@b` is not a tag's name"),
        ("params.patterns = '(a'", "`params.patterns` is not a regular expression"),
        ("params.patterns = 'model (.*)'", "picks nothing out"),
        ("[[dialects]]\nname = 'a'\npattern = '(?P<loss>.)'", "`dialects[1].pattern` needs a group named `step`"),
        ("paths = [", "is not valid TOML"),
        ('params.patterns = "\\d"', "single quotes"),
    ],
)
def test_a_mistake_is_named_with_its_file_its_key_and_the_remedy(tmp_path, toml, message):
    with pytest.raises(UsageError) as mistake:
        config_from(tmp_path, toml)
    assert str(mistake.value).startswith(str(tmp_path / "backfill.toml"))
    assert message in str(mistake.value)


def test_a_missing_config_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="cannot be read"):
        load_config(tmp_path / "backfill.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_the_same_however_it_was_saved(tmp_path, encoding):
    assert config_from(tmp_path, "\r\nexperiment = 'été'\r\n".encode(encoding)) == Config(experiment="été")


def test_paths_are_relative_to_the_file(tmp_path):
    config = config_from(tmp_path, "paths = ['runs', '/data', '~/old', 's3://bucket/runs']")
    assert config.paths == (f"{tmp_path}/runs", "/data", f"{Path.home()}/old", "s3://bucket/runs")


def test_flags_beat_the_file_and_excludes_add_up(tmp_path):
    toml = "exclude = 'a'\nprune = false\nopen_archives = true\nworkers = 3\nexperiment = 'x'\ntimezone = 'UTC'"
    config = config_from(tmp_path, toml, exclude=["b"], prune=True, experiment="y", timezone="local")
    assert config == Config(exclude=("a", "b"), open_archives=True, workers=3, experiment="y")


@pytest.mark.parametrize(("name", "hours"), [("utc", 0), ("asia/tokyo", 9), ("+05:30", 5.5), ("UTC-8", -8)])
def test_time_zones_as_people_type_them(name, hours):
    assert load_config(timezone=name).timezone.utcoffset(datetime(2024, 1, 1)) == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("toml", "matters"),
    [
        ("workers = 3\npaths = 'a'", False),
        ("name = 'a'", True),
        ("timezone = 'Asia/Tokyo'", True),
        ("metrics.thin = 5", True),
        ("split = 'a'", True),
        ("params.patterns = '(?P<a>b)'", True),
    ],
)
def test_the_digest_follows_what_shapes_a_training(tmp_path, toml, matters):
    assert (config_from(tmp_path, toml).digest != Config().digest) is matters


def test_local_stores_are_kept_out_of_the_walk():
    config = Config().without_stores("sqlite:////a/db?timeout=3", "file:///a/b%20c", "/a/d", "http://localhost", None)
    assert config.scope.stores == ("/a/db", "/a/b c", "/a/d")


def test_every_example_in_the_docs_loads(tmp_path):
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert examples
    assert all(config_from(tmp_path, example) != Config() for example in examples)
