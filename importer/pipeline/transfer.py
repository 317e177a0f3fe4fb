"""One pass over an archive: its trainings are built a batch at a time, and sent to their experiments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from importer import story
from importer.assembly import Group
from importer.model import Training
from importer.pipeline.destination import Destination
from importer.pipeline.reading import Progress, Reading
from importer.pipeline.results import RunReport
from importer.uploader.mapping import content
from importer.uploader.mapping.wanted import as_live
from importer.uploader.matching.claims import Round
from importer.uploader.matching.live_runs import LiveRuns
from importer.uploader.policy import Policy
from importer.uploader.reconciling.plans import Action, Verdict
from importer.uploader.stores import Store
from importer.uploader.upload import Upload
from importer.uploader.writing import Writer

# A batch is large enough to spread a store's fixed costs, and small enough to keep memory flat and progress visible.
_BATCH_POINTS = 500_000
_BATCH_TRAININGS = 500


class Transfer:
    def __init__(self, store: Store, policy: Policy, destination: Destination, dry_run: bool) -> None:
        self.writer = Writer(store, dry_run)
        self.uploads: dict[str, Upload] = {}
        self._store = store
        self.policy = policy
        self._destination = destination
        self._live_runs = LiveRuns(store)

    def upload(self, experiment: str | None = None) -> Upload:
        name = (self._destination.routed and experiment) or self._destination.experiment
        if name not in self.uploads:
            self.uploads[name] = Upload(self._store, self.writer, self._live_runs, name, self.policy)
        return self.uploads[name]

    def send(
        self, reading: Reading, groups: Sequence[Group], progress: Progress
    ) -> Iterator[tuple[Group, RunReport, Verdict]]:
        stage = "Comparing" if self.writer.dry_run else "Writing"
        done, total = 0, len(groups)
        progress(stage, done, total)
        for round in Round:
            later = []
            for experiment, batch in _batches(reading.trainings(groups)):
                upload = self.upload(experiment)
                verdicts = upload.send([training for _, training in batch], round)
                for (group, training), verdict in zip(batch, verdicts, strict=True):
                    if verdict is None:
                        later.append(group)
                    else:
                        done += 1
                        yield group, self._report(training, verdict, upload.name), verdict
                progress(stage, done, total)
            groups = later

    def _report(self, training: Training, verdict: Verdict, experiment: str) -> RunReport:
        dry_run = self.writer.dry_run
        return RunReport(
            story.summarise(as_live(training) if verdict.live else training),
            verdict.action,
            experiment,
            verdict.reason,
            None if dry_run and verdict.action in (Action.CREATED, Action.SUPERSEDED) else verdict.run_id,
            verdict.points,
            verdict.changes if dry_run or verdict.action is Action.OUTDATED else (),
        )


def _batches(trainings: Iterator[tuple[Group, Training]]) -> Iterator[tuple[str | None, list[tuple[Group, Training]]]]:
    by_experiment: defaultdict[str | None, list[tuple[Group, Training]]] = defaultdict(list)
    count = points = 0
    for group, training in trainings:
        by_experiment[training.experiment].append((group, training))
        count += 1
        points += content.count(training.series)
        if count >= _BATCH_TRAININGS or points >= _BATCH_POINTS:
            yield from by_experiment.items()
            by_experiment.clear()
            count = points = 0
    yield from by_experiment.items()
