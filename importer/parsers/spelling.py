"""Keys as each framework's live MLflow callback or its console spells them, whichever logger wrote the file."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from importer.parsers.rows import Cells, in_logged_order

_SAME_ON_ANOTHER_AXIS = re.compile(r" vs (?:samples|tokens|gigaflos)$|^evaluation_.*_vs_iterations$")
_HYPHENATED = frozenset({"learning-rate", "grad-norm", "loss-scale", "num-zeros", "params-norm"})


@dataclass(frozen=True, slots=True)
class Framework:
    spell: Callable[[str], str]
    counts_epochs: bool = False


def _trainer_key(key: str) -> str:
    group, slash, name = key.partition("/")
    return {"train": name, "eval": f"eval_{name}", "test": f"test_{name}"}.get(group, key) if slash else key


def _megatron_key(key: str) -> str:
    group, _, name = key.partition("/")  # Megatron-DeepSpeed files each key under a heading.
    key = name if group == name or group.startswith("lm-loss-") else key
    return key.replace("-", " ") if key in _HYPHENATED else key


TRAINER = Framework(_trainer_key)
MEGATRON = Framework(_megatron_key)
ULTRALYTICS = Framework(lambda key: key.replace("(", "").replace(")", ""), counts_epochs=True)
_UNKNOWN = Framework(lambda key: key)

# Each framework by keys that only it writes together.
_SIGNS = {
    ("train/global_step", "train/epoch"): TRAINER,
    ("train/train_runtime",): TRAINER,
    ("train/epoch", "train/loss", "train/learning_rate", "train/grad_norm"): TRAINER,
    ("train/box_loss",): ULTRALYTICS,
    ("metrics/accuracy_top1",): ULTRALYTICS,
}


def framework_of(keys: Collection[str]) -> Framework:
    if any(key.endswith(" vs samples") for key in keys):
        return MEGATRON
    if any(f"{key.removesuffix('runtime')}samples_per_second" in keys for key in keys if key.startswith("eval/")):
        return TRAINER  # Each evaluation set has the two.
    return next((framework for signs, framework in _SIGNS.items() if all(key in keys for key in signs)), _UNKNOWN)


def respelled(cells: Mapping[str, Cells], spell: Callable[[str], str]) -> dict[str, Cells]:
    """Without the series that repeat another over samples or iterations. Two keys never merge."""
    spelled: dict[str, Cells] = {}
    for key, column in cells.items():
        if not _SAME_ON_ANOTHER_AXIS.search(key):
            name = spell(key)
            spelled[key if name in cells or name in spelled else name] = column
    return in_logged_order(spelled)
