"""Settings -> params, spelled as the live callbacks spell them: `str` of each value."""

from collections.abc import Iterator, Mapping
from typing import Any

from importer.model import Setup
from importer.parsers import rows

MAX_VALUE_LENGTH = 6000  # MLflow's limit. The Trainer's callback leaves out what is longer, and so do we.
MAX_PARAMS = 5000
_MAX_DEPTH = 16


def spell(settings: Mapping[Any, Any]) -> dict[str, str]:
    spelled = ((str(key), str(value)) for key, value in settings.items() if _is_small(key) and _is_small(value))
    return {key: text for key, text in spelled if key and len(text) <= MAX_VALUE_LENGTH}


def setup_of(settings: Mapping[Any, Any], separator: str = ".") -> Setup:
    """The Trainer's callback keeps a nested map as one param. Other settings get a param for each leaf."""
    if are_training_arguments(settings):
        masked = {key: f"<{key.upper()}>" for key in settings if isinstance(key, str) and key.endswith("_token")}
        params = spell({**settings, **masked})
    else:
        leaves = zip(range(MAX_PARAMS), _leaves(settings, separator, "", _MAX_DEPTH), strict=False)
        params = spell(dict(leaf for _, leaf in leaves))
    output_dir = _text(settings, "output_dir", "save_dir", "work_dir")
    run_name = _text(settings, "run_name")
    return Setup(
        params,
        run_name=None if run_name == output_dir else run_name,  # Version 4 fills it with the output folder.
        output_dir=output_dir,
        planned_steps=_count(settings, "max_steps", "train_iters"),
        planned_epochs=_count(settings, "epochs"),
    )


def are_training_arguments(settings: Mapping[Any, Any]) -> bool:
    return "per_device_train_batch_size" in settings


def _leaves(settings: Mapping[Any, Any], separator: str, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        name = f"{prefix}{key}" if _is_small(key) else prefix
        if isinstance(value, dict) and value and depth:
            yield from _leaves(value, separator, name + separator, depth - 1)
        else:
            yield name, value


def _text(settings: Mapping[Any, Any], *names: str) -> str | None:
    return next((value for name in names if isinstance(value := settings.get(name), str) and value), None)


def _count(settings: Mapping[Any, Any], *names: str) -> int | None:
    return next((count for name in names if (count := rows.whole_number(settings.get(name))) and count > 0), None)


def _is_small(value: object) -> bool:
    """Checked before spelling, since YAML and pickles can hold cycles, or one list a billion times over."""
    pending, length = [(value, 0)], 0
    while pending:
        item, depth = pending.pop()
        if isinstance(item, dict | list | tuple):
            length += len(item)
            parts = (*item, *item.values()) if isinstance(item, dict) else item
            pending.extend((part, depth + 1) for part in parts)
        elif isinstance(item, str | bytes):
            length += len(item)
        elif isinstance(item, int):
            length += item.bit_length() // 2  # More than its digits, of which `str` allows only some thousands.
        if length > MAX_VALUE_LENGTH or depth > _MAX_DEPTH:
            return False
    return True
