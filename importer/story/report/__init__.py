"""One self-contained page about a whole archive.

Text from files reaches the page only as JSON, which the script shows as text, a screenful of rows at a time.
"""

import json
import os
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import zip_longest
from string import Template

from importer.model import Omission
from importer.story import wording
from importer.story.report import overview, rows
from importer.story.summary import Summary
from importer.version import VERSION


def page(trainings: Sequence[Summary], omissions: Sequence[Omission], links: Sequence[str | None] = ()) -> str:
    """The page's HTML. `links` gives the address of each training's run, where there is one."""
    root = _common_folder([*(training.path for training in trainings), *(omission.path for omission in omissions)])
    reasons = Counter(omission.reason for omission in omissions)
    rare_first = sorted(omissions, key=lambda omission: (reasons[omission.reason], omission.reason))
    data = {
        "trainings": [rows.training(training, link, root) for training, link in zip_longest(trainings, links)],
        "omissions": [rows.omission(omission, root) for omission in rare_first],
    }
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        root=escape(wording.line(root)),
        version=VERSION,
        period=overview.period(trainings),
        tiles=overview.tiles(trainings),
        outcomes=overview.outcomes(trainings),
        causes=overview.causes(trainings),
        fates=overview.fates(omissions),
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _common_folder(paths: list[str]) -> str:
    return "".join(os.path.commonprefix(paths).rpartition("/")[:2])  # noqa: RUF071 (commonpath breaks `s3://`)


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
