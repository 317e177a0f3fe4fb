"""What the marks of one launch say about how it was started, and when."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from importer.model import Setup
from importer.parsers.console.tape import Mark, Sign
from importer.parsers.params import spell
from importer.parsers.rows import whole_number

_OUTPUT_DIR = ("output_dir", "save", "out_dir", "checkpoint.save_dir", "save_dir", "output")
_RUN_NAME = ("run_name", "wandb_exp_name")
_TOTAL = ("max_steps", "train_iters", "max_iters", "optimization.max_update", "max_update")
_UNSET = ("", "None", "0", "True", "False")
_SUBFOLDER = re.compile(
    r"[/\\](?:(?:final|best|last|merged|lora|adapter)[\w-]{0,12}|checkpoint-\w+|[^/\\]+\.(?:pt|pth|bin|h5|keras|safetensors))$"
)
_STREAMED = 10**9  # The Trainer's count of epochs for a dataset without a length is the largest integer.


@dataclass(slots=True)
class Facts:
    """What is said last before the first step holds. What is said later only fills gaps."""

    said: dict[str, str] = field(default_factory=dict)
    params: dict[str, str] = field(default_factory=dict)
    saved_in: str | None = None

    @classmethod
    def of(cls, marks: Iterable[Mark], began: float) -> "Facts":
        facts = cls()
        arguments: dict[str, str] = {}
        for mark in marks:
            early = mark.position < began
            if mark.sign is Sign.SAVE:
                facts.saved_in = (
                    mark.facts.get("output_dir") or _parent(cls.checkpoint_in(mark.facts)) or facts.saved_in
                )
            elif mark.sign is Sign.ARGUMENTS:
                arguments |= mark.params
            elif mark.sign not in (Sign.MEMORY, Sign.RESULTS):
                facts.said = {**facts.said, **mark.facts} if early else {**mark.facts, **facts.said}
                if mark.params:
                    facts.params = {**facts.params, **mark.params} if early else {**mark.params, **facts.params}
        facts.params = spell(facts.params | arguments)
        return facts

    def count(self, name: str) -> int | None:
        return whole_number(self.said.get(name, "").replace(",", ""))

    @property
    def plans_iterations(self) -> bool:
        """Megatron's tools for converting and serving print the same arguments, without a length to train for."""
        return bool(self._param(("train_iters", "train_samples"))) and self.params.get("skip_train") != "True"

    @property
    def checkpoint(self) -> str | None:
        """The one that it was to resume from."""
        return self.checkpoint_in(self.said) or self._param(("resume_from_checkpoint",))

    @property
    def asked_from(self) -> int | None:
        found = re.search(r"checkpoint-(\d{1,15})/?$", self.checkpoint or "")
        return int(found[1]) if found else None

    @staticmethod
    def checkpoint_in(facts: Mapping[str, str]) -> str | None:
        if "iterations_in" in facts:
            return f"{facts['iterations_in'].rstrip('/')}/iter_{facts.get('step', ''):0>7}"
        return facts.get("checkpoint")

    def setup(self, total: int | None, path: str, by_trainer: bool) -> Setup:
        """`total` is the one that its bar or its rows show."""
        # A script saves a Trainer's final model in or below its output folder. Other programs save it anywhere.
        folder = self.said.get("folder", "").rstrip("./\\") if by_trainer else ""
        output_dir = (
            self.saved_in or self._param(_OUTPUT_DIR) or self.said.get("output_dir") or _SUBFOLDER.sub("", folder)
        )
        name = self._param(_RUN_NAME) or self.said.get("run_name")
        totals = (total, self.count("total"), *(whole_number(self.params.get(key)) for key in _TOTAL))
        epochs = self.count("epochs")
        job = re.search(r"slurm[-_](\d+(?:_\d+)?)\.\w+$", path)
        return Setup(
            params=self.params,
            run_name=None if name in (output_dir, self._param(_OUTPUT_DIR)) else name,
            output_dir=output_dir or None,
            planned_steps=next((count for count in totals if count and count > 0), None),
            planned_epochs=epochs if epochs and epochs < _STREAMED else None,
            job_id=self.said.get("job_id") or (job[1] if job else None),
            script=self.said.get("script"),
            git_commit=self.said.get("git_commit"),
        )

    def _param(self, keys: Iterable[str]) -> str | None:
        values = (self.params.get(key, "") for key in keys)
        return next((value for value in values if value not in _UNSET), None)


def _parent(checkpoint: str | None) -> str | None:
    return checkpoint[: len(posixpath.dirname(checkpoint.replace("\\", "/")))] if checkpoint else None
