"""A training as its files give it -> the training that the config asks for. Its identity is never touched."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

import numpy as np

from importer.archive import as_named, globs
from importer.config import templates
from importer.config.settings import Config, Keys, Rule
from importer.model import Metrics, Outcome, Series, Training

Value = TypeVar("Value")


def apply(config: Config, training: Training, links: Mapping[str, str]) -> Training:
    """`links` is the listing's, with which a rule can match a path as the user spells it."""
    if config.thin:
        training = _thinned(training, config.thin)
    if config.metrics != Keys():
        training = _with_metric_keys(training, config.metrics)
    if config.params != Keys():
        training = _with_param_keys(training, config.params)
    return _labelled(training, config.rules, as_named(training.path, links)) if config.rules else training


def _labelled(training: Training, rules: tuple[Rule, ...], named: str) -> Training:
    own = templates.fields_of(training, named)
    name, owner, experiment, tags = training.name, training.owner, training.experiment, dict(training.tags)
    for rule in rules:
        parts = _parts(rule, named, training.path)
        if parts is not None:
            fields = own | parts
            name = templates.fill(rule.name, fields) if rule.name else name
            owner = templates.fill(rule.owner, fields) if rule.owner else owner
            experiment = templates.fill(rule.experiment, fields) if rule.experiment else experiment
            tags |= {tag: templates.fill(template, fields) for tag, template in rule.tags.items()}
    return replace(training, name=name, owner=owner, experiment=experiment, tags=tags)


def _parts(rule: Rule, *paths: str) -> dict[str, str] | None:
    if rule.match is None:
        return {}
    found = next(filter(None, map(globs.matcher([rule.match]), paths)), None)
    return found.groupdict() if found else None


def _new_names(keys: Collection[str], wanted: Keys) -> dict[str, str]:
    """The name of each key that stays. A rename that would merge two keys is not made."""
    names = {key: key for key in keys if not any(fnmatchcase(key, glob) for glob in wanted.drop)}
    taken = set(names)
    waiting = [key for key in wanted.rename if key in names]
    while key := next((key for key in waiting if wanted.rename[key] not in taken), None):
        names[key] = wanted.rename[key]
        taken ^= {key, names[key]}
        waiting.remove(key)
    return names


def _renamed(values: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    return {names[key]: value for key, value in values.items() if key in names}


def _with_metric_keys(training: Training, wanted: Keys) -> Training:
    names = _new_names(set(training.series).union(*(launch.series for launch in training.launches)), wanted)
    best = training.best
    return replace(
        training,
        series=_renamed(training.series, names),
        launches=tuple(replace(each, series=_renamed(each.series, names)) for each in training.launches),
        checkpoints=tuple(replace(each, metrics=_renamed(each.metrics, names)) for each in training.checkpoints),
        best=replace(best, metric=names.get(best.metric, best.metric)) if best and best.metric else best,
    )


def _with_param_keys(training: Training, wanted: Keys) -> Training:
    names = _new_names(set(training.params).union(*(launch.settings for launch in training.launches)), wanted)
    return replace(
        training,
        params=_renamed(training.params, names),
        launches=tuple(replace(each, settings=_renamed(each.settings, names)) for each in training.launches),
    )


def _thinned(training: Training, strides: Mapping[str, int]) -> Training:
    def thin(series: Metrics, outcome: Outcome) -> Metrics:
        return {key: _thin(points, stride_of(key), outcome is Outcome.FINISHED) for key, points in series.items()}

    def stride_of(key: str) -> int:
        return next((stride for glob, stride in reversed(list(strides.items())) if fnmatchcase(key, glob)), 1)

    return replace(
        training,
        series=thin(training.series, training.outcome),
        launches=tuple(replace(each, series=thin(each.series, each.outcome)) for each in training.launches),
    )


def _thin(points: Series, stride: int, finished: bool) -> Series:
    """The first point in each stretch of steps, and where a curve turns non-finite or recovers.

    No choice depends on later points, so syncs of a growing file keep what one import would.
    """
    stretches, finite = points.steps // stride, np.isfinite(points.values)
    kept = np.append(True, (stretches[1:] != stretches[:-1]) | (finite[1:] != finite[:-1]))
    kept[-1] |= finished
    return points[kept]
