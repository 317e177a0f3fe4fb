"""Small archives, and what reading them gives."""

import io
import json
import os
import tarfile
import zipfile
from collections import Counter
from dataclasses import dataclass

from importer.config import Config, load_config
from importer.pipeline import reading


def state(steps=5, seed=0, **extra):
    """A Trainer's state after some steps. Trainings of different seeds share no loss."""
    history = [{"epoch": n / 100, "loss": seed + 1 / n, "step": n, **extra} for n in range(1, steps + 1)]
    return json.dumps({"global_step": steps, "max_steps": 100_000, "log_history": history}, indent=2)


def megatron_lines(first, last):
    return "".join(
        f" [2024-03-01 10:00:00] iteration {n:8}/ 9000000 | consumed samples: {8 * n:12} |"
        f" elapsed time per iteration (ms): 100.0 | learning rate: 1.000E-04 | lm loss: {1 + 1 / n:.6E} |\n"
        for n in range(first, last + 1)
    )


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_bytes(content))
    return folder


def tar_of(files, compression=""):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(_bytes(content)), 1_700_000_000
            tar.addfile(info, io.BytesIO(_bytes(content)))
    return stream.getvalue()


def zip_of(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def config_from(folder, toml, **flags):
    return load_config(write(folder, {"backfill.toml": toml}) / "backfill.toml", **flags)


@dataclass
class Found:
    trainings: list
    omissions: list
    lasting: bool

    @property
    def names(self):
        return sorted(training.name for training in self.trainings)

    @property
    def failed(self):
        return {os.path.basename(each.path): each.reason for each in self.omissions if each.fate == "failed"}

    @property
    def stories(self):
        """All that must not depend on where the files lie or how they were read."""
        return sorted(map(_story, self.trainings))


def _story(training):
    points = {key: (each.steps.tolist(), each.values.tolist()) for key, each in training.series.items()}
    checkpoints = [(each.step, each.size, each.on_disk, each.resumable) for each in training.checkpoints]
    launches = [(each.outcome, each.first_step, each.last_step) for each in training.launches]
    digests = sorted(fingerprint.digest for fingerprint in training.fingerprints)
    return training.name, repr((training.outcome, points, dict(training.params), checkpoints, launches, digests))


def read(*paths, config=None, **flags):
    config = config or (load_config(**flags) if flags else Config())
    with reading.read(reading.survey(paths, config), config) as found:
        return Found([training for _, training in found.trainings()], found.omissions, found.lasting)


def count_calls(monkeypatch, folder):
    """Counts `stat`, `scandir` and `open` by (call, path), for the paths under a folder."""
    calls = Counter()

    def counting(name, real):
        def call(path=".", *arguments, **keywords):
            if str(path).startswith(f"{folder}/"):
                calls[name, os.path.relpath(path, folder)] += 1
            return real(path, *arguments, **keywords)

        return call

    for target, real in {"os.stat": os.stat, "os.scandir": os.scandir, "builtins.open": open}.items():
        monkeypatch.setattr(target, counting(target.partition(".")[2], real))
    return calls


def opened(calls):
    return sorted(path for name, path in calls if name == "open")
