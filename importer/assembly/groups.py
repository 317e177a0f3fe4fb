"""What grouping hands to building: the accounts of one training, sorted into its history and its launches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from importer.assembly.accounts import Account
from importer.assembly.outlines import Outline
from importer.model import CheckpointFolder, Ending, Failure, File, Member, Source


@dataclass(eq=False)
class History:
    """The states of one training."""

    main: Account  # The latest.
    earlier: list[Account] = field(default_factory=list)  # Those that the main one carries on, or repeats.
    stale: list[Account] = field(default_factory=list)  # Checkpoints of branches that were rolled back.
    forked_from: str | None = None
    fork_step: int | None = None

    @property
    def accounts(self) -> list[Account]:
        return [self.main, *self.earlier, *self.stale]

    @property
    def last(self) -> int:
        return self.main.trace.last_step or 0

    @property
    def checkpoint_steps(self) -> list[int]:
        return [account.trace.last_step or 0 for account in self.accounts if account.in_checkpoint]


@dataclass(eq=False)
class LaunchFiles:
    """The accounts of one launch: its console, its other ranks, its event file."""

    accounts: list[Account]  # The one that shows most comes first.
    settings: Mapping[str, str] = field(default_factory=dict)  # From a file in its output folder.

    @property
    def first(self) -> Account:
        return self.accounts[0]

    @property
    def outline(self) -> Outline:
        return self.first.outline

    @property
    def start(self) -> int | None:
        return self.outline.start

    @property
    def stepped(self) -> bool:
        """Whether it completed a step."""
        return self.start is not None

    @property
    def last(self) -> int | None:
        return max((each.outline.last for each in self.accounts if each.outline.last is not None), default=None)

    @property
    def started(self) -> int | None:
        return min((each.outline.started for each in self.accounts if each.outline.started is not None), default=None)

    @property
    def time(self) -> int:
        """Roughly when it ran."""
        return self.started or self.first.modified

    @property
    def resumed(self) -> bool | None:
        """True or False where the files say so, or the steps rule it out. None if it merely starts late."""
        said = {account.trace.resumed for account in self.accounts}
        if True in said or False in said:
            return True in said
        return None if self.start is None or self.outline.starts_late else False

    @property
    def fresh(self) -> bool:
        """Whether it ran steps from the very start, which only one launch of a training does."""
        return self.start is not None and self.resumed is False

    @property
    def homes(self) -> list[str]:
        return list(dict.fromkeys(each.home for each in self.accounts))

    @property
    def folder(self) -> str | None:
        return next((each.folder for each in self.accounts if each.folder), None)

    @property
    def output_dir(self) -> str | None:
        return next((each.output_dir for each in self.accounts if each.output_dir), None)

    @property
    def resumed_checkpoint(self) -> str | None:
        return next((each.trace.resumed_checkpoint for each in self.accounts if each.trace.resumed_checkpoint), None)

    @property
    def planned_steps(self) -> int | None:
        return next((each.trace.setup.planned_steps for each in self.accounts if each.trace.setup.planned_steps), None)

    @property
    def failure(self) -> Failure | None:
        return next((each.trace.failure for each in self.accounts if each.trace.failure), None)

    @property
    def finished(self) -> bool:
        planned, last = self.planned_steps, self.last
        reached = planned is not None and last is not None and last >= planned
        return reached or any(account.trace.ending is Ending.FINISHED for account in self.accounts)

    def lies_beside(self, other: LaunchFiles) -> bool:
        """Whether the two have files of one format in one folder."""
        own = {(each.home, each.source.format) for each in self.accounts}
        return any((each.home, each.source.format) in own for each in other.accounts)

    def shares_folder_with(self, other: LaunchFiles) -> bool:
        return bool({each.folder for each in self.accounts} & {each.folder for each in other.accounts} - {None})

    def plans_as(self, other: LaunchFiles) -> bool:
        """By their totals, or for want of one, by their settings."""
        if self.planned_steps and other.planned_steps:
            return self.planned_steps == other.planned_steps
        return bool(self.settings) and self.settings == other.settings

    def explain(self, reason: str) -> None:
        self.first.reason = self.first.reason or reason


@dataclass(eq=False)
class Group:
    """All that belongs to one training."""

    history: History | None = None
    launches: list[LaunchFiles] = field(default_factory=list)
    companions: list[Source] = field(default_factory=list)  # Those that speak for its latest state come last.
    folders: list[CheckpointFolder] = field(default_factory=list)
    others: list[Member] = field(default_factory=list)  # Files that were folded into its accounts.
    output_folder: str | None = None  # In the archive.
    forked_from: str | None = None

    @property
    def accounts(self) -> Iterator[Account]:
        yield from self.history.accounts if self.history else ()
        for launch in self.launches:
            yield from launch.accounts

    @property
    def main(self) -> Account:
        """The account that names it and gives its format."""
        if self.history:
            return self.history.main
        return min(self.launches, key=lambda each: (each.start is None, each.start or 0, each.first.path)).first

    @property
    def is_trainer(self) -> bool:
        """Whether Hugging Face's Trainer ran it."""
        return any(account.trace.cumulative or account.trace.unplaced for account in self.accounts)

    @property
    def fresh_start(self) -> LaunchFiles | None:
        return next((launch for launch in self.launches if launch.fresh), None)

    @property
    def output_dir(self) -> str | None:
        """The output folder that its files name, as written."""
        return next((account.output_dir for account in self.accounts if account.output_dir), None)

    @property
    def last(self) -> int:
        return max([self.history.last if self.history else 0, *(launch.last or 0 for launch in self.launches)])

    @property
    def members(self) -> tuple[Member, ...]:
        sources = [(account.source, account.reason) for account in (self.main, *self.accounts)]
        sources += [(source, "lies beside it") for source in self.companions]
        members: dict[str, Member] = {}
        for source, reason in sources:
            if source.file.path not in members:
                told = (reason or "belongs to one of its launches") if members else "its main file"
                members[source.file.path] = Member(source.file, source.format, told, source.notes)
        return (*members.values(), *(other for other in self.others if other.file.path not in members))

    @property
    def files(self) -> tuple[File, ...]:
        return tuple(member.file for member in self.members)
