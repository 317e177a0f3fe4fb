"""What a Hugging Face Trainer prints, byte for byte as tqdm and Python's buffering arrange it, with the true steps."""

import random
from collections import defaultdict
from dataclasses import dataclass, field

BUFFER_BYTES = 8192
UP = "\x1b[A"
EVALUATION_BATCHES = 4


def traceback(error, function="training_step"):
    return (
        "Traceback (most recent call last):\n"
        '  File "train.py", line 9, in <module>\n'
        "    trainer.train()\n"
        f'  File "/env/transformers/trainer.py", line 70, in {function}\n'
        "    loss = model(**inputs)\n"
        f"{error}\n"
    )


def bar(step, total, seconds=0.0):
    minutes, rest = divmod(int(seconds), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes:02}:{rest:02}"
    pace = f"{clock}<00:09,  2.00it/s" if step else "00:00<?, ?it/s"
    return f"\r{round(100 * step / total):3}%|{'█' * (10 * step // total):10}| {step}/{total} [{pace}]"


@dataclass
class Console:
    """Each call of `launch` appends to `text`, and to `out` and `err`, which are the two streams apart."""

    total: int = 100
    per_epoch: int = 50
    logging_steps: int = 10
    eval_steps: int = 0
    save_steps: int = 0
    version: int = 4
    buffered: bool = False
    bars: bool = True
    verbose: bool = False  # The log level `info`.
    first_step: bool = False
    pace: float = 1.5  # Seconds a step.
    seed: int = 0

    text: str = ""
    out: str = ""
    err: str = ""
    truth: dict = field(default_factory=lambda: defaultdict(dict))  # The losses that reached the file, by key and step.

    def launch(self, start=0, until=None, dying=""):
        """Train after a step. `dying` is its last words: without any, a launch cut short loses its buffer."""
        self._dice = random.Random(f"{self.seed} {len(self.text)}")
        self._buffer, self._start, self._step, self._drawn = [], start, 0, 0.0
        for steps in self.truth.values():
            for abandoned in [step for step in steps if step > start]:
                del steps[abandoned]
        self._info("***** Running training *****", f"  Num Epochs = {-(-self.total // self.per_epoch)}")
        self._info(f"  Total optimization steps = {self.total:,}")
        if start:
            self._info(f"  Continuing training from global step {start}")
        self._draw(self._bar())
        for step in range(start + 1, (until or self.total) + 1):
            self._step = step
            self._one_step()
        if until is None:
            self._finish()
        if until is None or "Traceback" in dying:
            self._flush()
        return self.say(dying)

    def say(self, text):
        self.text += text
        self.err += text
        return self

    @property
    def _seconds(self):
        return max(self._step - self._start, 0) * self.pace

    def _one_step(self):
        if self._seconds - self._drawn >= 0.1:
            self._drawn = self._seconds
            self._draw(self._bar())
        if self._step % self.logging_steps == 0 or (self.first_step and self._step == 1):
            rate = 5e-5 * (1 - self._step / self.total)
            self._log(loss=self._loss(), grad_norm=self._dice.random(), learning_rate=rate)
        if self.eval_steps and self._step % self.eval_steps == 0:
            self._evaluate()
        if self.save_steps and self._step % self.save_steps == 0:
            self._info(f"Saving model checkpoint to out/checkpoint-{self._step}")

    def _evaluate(self):
        self._info("***** Running Evaluation *****")
        if self.bars:
            self._flush()  # As tqdm does whenever it opens a bar.
        for batch in range(EVALUATION_BATCHES + 1):
            self._draw(f"\n{bar(batch, EVALUATION_BATCHES, batch)}{UP}")
        self._log(nested=True, eval_loss=self._loss(), eval_runtime=4.0)
        self._draw(f"\n\r{' ' * 45}{UP}")

    def _finish(self):
        self._info("\n\nTraining completed. Do not forget to share your model on huggingface.co/models =)\n\n")
        rate = round(self.total / self._seconds, 3)
        self._log(train_runtime=self._seconds, train_steps_per_second=rate, train_loss=self._loss())
        self._draw(self._bar() + "\n")

    def _log(self, nested=False, **values):
        epoch = self._step / self.per_epoch
        if self.version >= 5:
            values = {key: f"{value:.4g}" for key, value in {**values, "epoch": epoch}.items()}
        else:
            values["epoch"] = round(epoch, 2)
        self._draw(f"\r{' ' * 48}\r" + f"\n\r{' ' * 44}\r{UP}" * nested)
        self._buffer.append((self._step, values))
        if not self.buffered or sum(len(str(row)) for _, row in self._buffer) > BUFFER_BYTES:
            self._flush()
        self._draw(self._bar() + f"\n{bar(EVALUATION_BATCHES, EVALUATION_BATCHES, 4)}{UP}" * nested)

    def _flush(self):
        for step, row in self._buffer:
            self.text += f"{row}\n"
            self.out += f"{row}\n"
            for key in row.keys() & {"loss", "eval_loss", "train_loss"}:
                self.truth[key][step] = float(row[key])
        self._buffer = []

    def _loss(self):
        return round(1 + 50 / (self._step + 20) + self._dice.random() / 2, 4)

    def _bar(self):
        return bar(self._step, self.total, self._seconds)

    def _draw(self, text):
        self.say(text if self.bars else "")

    def _info(self, *lines):
        self.say("".join(f"{line}\n" for line in lines) if self.verbose else "")
