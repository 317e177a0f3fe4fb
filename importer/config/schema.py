"""The keys of `backfill.toml`, and what each may hold."""

import os
import re
import zoneinfo
from datetime import UTC, datetime, tzinfo
from typing import Any

from importer.archive import globs
from importer.config import templates
from importer.config.checks import count, mapping, mistake, nearest, pattern, several, switch, table, text
from importer.config.settings import Config, Keys, Rule
from importer.parsers import Dialect

_RESERVED_TAGS = ("backfill.", "mlflow.")


def timezone(value: Any, key: str) -> tzinfo | None:
    """A zone's name in any letter case, an offset from UTC, or `local`, which is None."""
    if isinstance(value, tzinfo):
        return value
    name = text(value, key).strip()
    if name.lower() in ("local", "utc", "z"):
        return None if name.lower() == "local" else UTC
    if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])([01]?\d):?([0-5]\d)?", name):
        return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo
    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        zones = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    if name.lower() in zones:
        return zoneinfo.ZoneInfo(zones[name.lower()])
    advice = nearest(name, zones.values())
    example = "give a name such as `Europe/Paris`, or an offset such as `+02:00`"
    raise mistake(key, f"names no time zone: `{name}`; {advice if advice.endswith('?') else example}")


def glob(value: Any, key: str) -> str:
    expanded = os.path.expanduser(text(value, key))
    try:
        globs.matcher([expanded])
    except re.error as error:
        raise mistake(key, f"is not a glob: {error.msg}") from None
    return expanded


def _plain_glob(value: Any, key: str) -> str:
    if re.search(r"\{.*\}", text(value, key)):
        raise mistake(key, "cannot use `{...}`; write `*`, or one glob for each choice")
    return glob(value, key)


def _join(value: Any, key: str) -> tuple[tuple[str, ...], ...]:
    is_one_list = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return (plain_globs(value, key),) if is_one_list else several(plain_globs)(value, key)


def _experiment(value: Any, key: str) -> str:
    if re.search(r"\{\w+\}", text(value, key)):
        raise mistake(key, "is one name for all; put a template under `[[rules]]`")
    return text(value, key)


def _tag(value: Any, key: str) -> str:
    return str(value).lower() if isinstance(value, int | float) else text(value, key)


def _tags(value: Any, key: str) -> dict[str, str]:
    tags = mapping(_tag)(value, key)
    for name in tags:
        if name.startswith(_RESERVED_TAGS):
            raise mistake(f"{key}.{name}", "is a tag that MLflow or this program sets; choose another name")
        if not re.fullmatch(r"\w(?:[\w .:/-]{0,248}\w)?", name):
            raise mistake(f"{key}.{name}", "is not a tag's name; use letters and digits, with `_ - . : /` between")
    return tags


def _thin(value: Any, key: str) -> dict[str, int]:
    return mapping(count)(value, key) if isinstance(value, dict) else {"*": count(value, key)}


def _dialect(value: Any, key: str) -> Dialect:
    found = table({"name": text, "pattern": pattern}, required=["name", "pattern"])(value, key)
    groups, counters = set(found["pattern"].groupindex), {"step", "epoch"}
    if not groups & counters or not groups - counters:
        raise mistake(f"{key}.pattern", "needs a group named `step` or `epoch`, and one for each metric")
    return Dialect(**found)


def _rule(value: Any, key: str) -> Rule:
    found = table({"match": glob, "experiment": text, **_LABELS}, required=["match"])(value, key)
    return _checked(Rule(**found), f"{key}.")


def _checked(rule: Rule, prefix: str) -> Rule:
    parts = globs.captures(rule.match) if rule.match else ()
    labels = {"name": rule.name, "owner": rule.owner, "experiment": rule.experiment}
    for name, template in (labels | {f"tags.{tag}": each for tag, each in rule.tags.items()}).items():
        if template:
            templates.check(template, parts, prefix + name)
    return rule


plain_globs = several(_plain_glob)
_LABELS: dict[str, Any] = {"name": text, "owner": text, "tags": _tags}
_KEYS: dict[str, Any] = {"drop": several(text), "rename": mapping(text)}
_SETTINGS: dict[str, Any] = {
    "paths": several(text),
    "exclude": plain_globs,
    "open_archives": switch,
    "prune": switch,
    "workers": count,
    "timezone": timezone,
    "experiment": _experiment,
    **_LABELS,
    "rules": several(_rule),
    "metrics": table({**_KEYS, "thin": _thin}),
    "params": table({**_KEYS, "patterns": several(pattern)}),
    "dialects": several(_dialect),
    "join": _join,
    "split": plain_globs,
}


def config_of(document: dict[str, Any]) -> Config:
    _refuse_strays(document)
    found = table(_SETTINGS)(document, "")
    for_all = {name: found.pop(name) for name in _LABELS if name in found}
    if for_all:
        found["rules"] = (_checked(Rule(**for_all), ""), *found.get("rules", ()))
    metrics, params = found.pop("metrics", {}), found.pop("params", {})
    thin, patterns = metrics.pop("thin", {}), params.pop("patterns", ())
    return Config(**found, metrics=Keys(**metrics), params=Keys(**params), thin=thin, param_patterns=patterns)


def _refuse_strays(document: dict[str, Any]) -> None:
    """To TOML, a line added at the end of a file belongs to the last table, which users seldom mean."""
    for name in ("metrics", "params"):
        for key in document[name] if isinstance(document.get(name), dict) else ():
            if key in _SETTINGS:
                raise mistake(f"{name}.{key}", f"belongs at the top of the file; move it above `[{name}]`")
