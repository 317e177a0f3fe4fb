"""A training on its way to a run: spelled for MLflow, and measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

from importer.model import Fingerprint, Launch, Metrics, Training
from importer.uploader.mapping import content, extents, spelling
from importer.uploader.mapping.bookkeeping import Extent
from importer.uploader.mapping.content import Content


@dataclass(frozen=True, eq=False)
class MappedTraining:
    training: Training
    keys: Mapping[str, str]  # Each metric's key in MLflow.
    content: Content
    provisional_params: frozenset[str]
    fingerprints: frozenset[Fingerprint]  # With their places as a run records them.
    extent: Extent

    @classmethod
    def of(cls, training: Training) -> "MappedTraining":
        keys = spelling.keys(chain(training.series, *(launch.series for launch in training.launches)))
        params = spelling.params(training.params)
        abandoned = tuple(
            _spelled(content.after(launch.series, launch.abandoned_after), keys)
            for launch in training.launches
            if launch.abandoned_after is not None
        )
        provisional = training.provisional_params
        return cls(
            training,
            keys,
            Content(
                _spelled(training.series, keys), params, training.rounding, not training.times_estimated, abandoned
            ),
            frozenset(legal for key, legal in zip(training.params, params, strict=True) if key in provisional),
            frozenset(Fingerprint(each.digest, spelling.place(each.place)) for each in training.fingerprints),
            extents.measure(training),
        )

    @property
    def files(self) -> Iterator[str]:
        return (spelling.place(member.file.path) for member in self.training.members)

    def launch_content(self, launch: Launch) -> Content:
        return Content(_spelled(launch.series, self.keys), {}, self.content.rounding, self.content.times_logged)


def _spelled(series: Metrics, keys: Mapping[str, str]) -> Metrics:
    return {keys[key]: points for key, points in series.items()}
