"""One call of `import`, `sync` or `verify`: its settings, and the steps that all three share."""

import secrets
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from importer.archive import Listing
from importer.config import Config
from importer.errors import UsageError
from importer.model import Omission
from importer.pipeline import reading
from importer.pipeline.destination import Destination
from importer.pipeline.reading import Progress
from importer.pipeline.results import Action, Report, RunReport, told
from importer.pipeline.transfer import Transfer
from importer.uploader.mapping import spelling
from importer.uploader.policy import Policy, Verb
from importer.uploader.stores import Store
from importer.version import VERSION

STALE_AFTER = timedelta(hours=24)
IMPORT_TIME = "%Y%m%d-%H%M%S"  # An import's id starts with it, in UTC.


def refuse_empty(listing: Listing) -> Listing:
    """Only `sync` has a use for a folder in which nothing has been written yet."""
    if listing.empty_roots and len(listing.empty_roots) == len(listing.roots):
        raise UsageError(f"{listing.roots[0]} holds no files; check the path, and that its disk is mounted")
    return listing


@dataclass(frozen=True)
class Job:
    verb: Verb
    paths: Sequence[str]
    config: Config
    destination: Destination
    progress: Progress
    dry_run: bool = False
    refresh: bool = False
    attach_logs: bool = False
    stale_after: timedelta = STALE_AFTER

    @property
    def reading(self) -> str:
        return spelling.digest(f"{VERSION} {self.config.digest}", 8)

    def run(self) -> Report:
        """Read every training, and bring its run up to date."""
        listing = refuse_empty(self.survey())
        with self.open_store() as store:
            transfer = self.transfer(listing, store)
            with reading.read(listing, self.config, self.progress) as read:
                runs = [report for _, report, _ in transfer.send(read, read.groups, self.progress)]
                return self.report(transfer, runs, read.omissions)

    def survey(self) -> Listing:
        self.progress("Listing", 0, None)
        stores = filter(None, (self.destination.uri, self.destination.backend_store_uri))
        return reading.survey(self.paths, self.config.without_stores(*stores))

    def open_store(self) -> AbstractContextManager[Store]:
        self.progress("Opening the store", 0, None)
        return self.destination.open(read_only=self.dry_run)

    def transfer(self, listing: Listing, store: Store) -> Transfer:
        policy = Policy(
            self.verb,
            import_id=f"{datetime.now(UTC):{IMPORT_TIME}}-{secrets.token_hex(3)}",
            reading=self.reading,
            roots=tuple(root for root in listing.roots if root not in listing.empty_roots),
            now=round(time.time() * 1000),
            stale_after=self.stale_after // timedelta(milliseconds=1),
            refresh=self.refresh,
            attach_logs=self.attach_logs,
        )
        transfer = Transfer(store, policy, self.destination, self.dry_run)
        transfer.upload()  # A store that refuses us should say so before the archive is read.
        return transfer

    def report(self, transfer: Transfer, runs: Iterable[RunReport], omissions: Iterable[Omission]) -> Report:
        ordered = tuple(sorted(runs, key=lambda run: run.summary.path))
        created = not self.dry_run and any(run.action is Action.CREATED for run in ordered)
        experiments = {name: upload.experiment for name, upload in transfer.uploads.items()}
        return Report(
            verb=self.verb.value,
            tracking_uri=self.destination.shown,
            experiments={
                name: experiment.id for name, experiment in experiments.items() if experiment and experiment.id
            },
            import_id=transfer.policy.import_id if created else None,
            dry_run=self.dry_run and self.verb is not Verb.VERIFY,
            runs=ordered,
            omissions=told(omissions),
            totals=transfer.writer.totals,
        )
