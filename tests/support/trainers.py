"""A stand-in for a Hugging Face Trainer, which leaves the same files behind: a console log and checkpoints."""

import json
import os
import random
import shutil
import time
from pathlib import Path

OUT_OF_MEMORY = (
    "\nTraceback (most recent call last):\n"
    '  File "train.py", line 12, in <module>\n'
    "    trainer.train()\n"
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
)
PREEMPTED = "\nslurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2024-01-01T00:00:00 DUE TO PREEMPTION ***\n"
NO_STEP_YET = "***** Running training *****\n  0%|          | 0/100 [00:00<?, ?it/s]"
DAY = 24 * 3600


class Trainer:
    """Logs every 5 steps and saves every 20. Each launch computes other values, unless it is `deterministic`."""

    def __init__(
        self, folder, seed=0, total=100, keep=2, deterministic=False, logs=True, runtime=50.0, tweak=0, arguments=None
    ):
        self.folder, self.total, self.keep, self.runtime = Path(folder), total, keep, runtime
        self.log = self.folder / "train.log"
        self.step, self.history, self.launches = 0, [], 0
        self.watcher = None  # Called whenever a reader could look: between writes, and in the middle of each.
        self._seed, self._deterministic, self._logs = seed, deterministic, logs
        self._tweak = tweak  # Like another learning rate, it changes every loss but the first.
        self.folder.mkdir(parents=True, exist_ok=True)
        if arguments:
            (self.folder / "training_args.json").write_text(
                json.dumps({"seed": 42, "batch_size": 8, "epochs": 2, **arguments})
            )

    @property
    def checkpoints(self):
        return sorted(self.folder.glob("checkpoint-*"), key=lambda path: int(path.name.split("-")[1]))

    @property
    def losses(self):
        return {row["step"]: row["loss"] for row in self.history if "loss" in row}

    def launch(self, until=None):
        """Start, from the newest checkpoint if there is one, and train up to a step or to the end."""
        self.launches += 1
        saved = json.loads((self.checkpoints[-1] / "trainer_state.json").read_text()) if self.checkpoints else {}
        self.step, self.history = saved.get("global_step", 0), saved.get("log_history", [])
        self.print(f"\n\r  0%|          | 0/{self.total} [00:00<?, ?it/s]")
        return self.train(until)

    def train(self, until=None):
        while self.step < (until or self.total):
            self.step += 1
            self._bar()
            if self.step % 5 == 0:
                self._log(loss=self._loss(), learning_rate=1e-4)
            if self.step % 20 == 0:
                self._save(self.folder / f"checkpoint-{self.step}")
                for old in self.checkpoints[: -self.keep]:
                    shutil.rmtree(old)
        if self.step == self.total:
            self._log(train_runtime=self.runtime, train_loss=sum(self.losses.values()) / len(self.losses))
            self._save(self.folder)
        return self

    def print(self, text):
        if self._logs:
            self._write(self.log, "ab", text.encode())
        return self

    def _loss(self):
        launch = 0 if self._deterministic else self.launches
        noise = random.Random(f"{self._seed} {launch} {self.step}").random() / 2
        return 1 + 50 / (self.step + 20) + noise + self._tweak * (self.step > 5)

    def _bar(self):
        share = 100 * self.step // self.total
        self.print(f"\r{share:3}%|{'█' * (share // 10):10}| {self.step}/{self.total} [00:01<00:01,  2.00it/s]")

    def _log(self, **values):
        values["epoch"] = self.step / 50
        self.history.append({**values, "step": self.step})
        self.print(f"\r{' ' * 50}\r{ ({key: f'{value:.4g}' for key, value in values.items()}) }\n")
        self._bar()

    def _save(self, folder):
        folder.mkdir(exist_ok=True)
        state = {"global_step": self.step, "max_steps": self.total, "logging_steps": 5, "save_steps": 20}
        state |= {"epoch": self.step / 50, "num_train_epochs": -(-self.total // 50), "log_history": self.history}
        self._write(folder / "trainer_state.json", "wb", json.dumps(state, indent=2).encode())

    def _write(self, path, mode, data):
        cut = random.Random(f"{self._seed} {self.step} {len(data)}").randrange(len(data))
        with path.open(mode, buffering=0) as file:
            for part in (data[:cut], data[cut:]):
                file.write(part)
                if self.watcher:
                    self.watcher()


def rolled_back(folder, **options):
    """Out of memory at step 55, then resumed from 40 and finished."""
    return Trainer(folder, **options).launch(55).print(OUT_OF_MEMORY).launch()


def age(folder, days=2):
    """Make every file look as if it was last written some days ago."""
    then = time.time() - days * DAY
    for path in [Path(folder), *Path(folder).rglob("*")]:
        os.utime(path, (then, then))
