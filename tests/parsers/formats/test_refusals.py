"""What is no training makes no run, and what is past a limit is refused. Each says why."""

import io
import json
import random

import pytest

from importer.errors import NotASourceError, SourceError
from importer.model import File
from importer.parsers import ParseOptions, base, documents, parse, rows
from importer.parsers.text import HEAD_BYTES
from tests.support.formats import lines, points_of, read
from tests.support.samples import event_file, tf_record

QUOTED_LOG = "iter 10: loss 3.1000, time 120.50ms, mfu 20.00%\n" * 5
SAMPLES = range(12)

UNRELATED = {
    "empty.log": ("", "empty"),
    "trainer_state.json": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "blob": (random.Random(0).randbytes(4000), "binary"),
    "program": (b"\x7fELF\x02\x01\x01" + bytes(4000) + b"\x03\x04", "binary"),
    "iris.csv": ("sepal_length,species\n5.1,setosa\n", "without a step"),
    "models.csv": ("model,loss,val_loss\nsmall,0.5,0.6\nlarge,0.4,0.5\n", "without a step"),
    "issues.csv": (f'title,body\nslow,"see\n{QUOTED_LOG}"\n', "without a step"),
    "payments.csv": ("step,type,amount\n1,CASH,9.5\n2,CASH,3.5\n", "no loss or other training metric"),
    "lexicon.csv": ("step,gloss\n1,4\n2,5\n", "no loss or other training metric"),
    "league.csv": ("round,score\n1,3\n2,1\n", "no loss or other training metric"),
    "recipe.csv": ("step,task,cost\n1,buy,9.5\n2,cook,3.5\n", "no loss or other training metric"),
    "weather.csv": ("epoch,error\n1700000000,0.5\n1700000060,0.25\n", "without a step"),
    "predictions.csv": ("epoch,label,pred,loss\n1,0,0,0.1\n1,1,0,2.3\n", "`label`"),
    "per-sample.csv": ("epoch,id,loss\n" + "".join(f"{n // 6},{n % 6},0.5\n" for n in SAMPLES), "`id`"),
    "diet.csv": ("steps,weight_loss\n" + "".join(f"{n * n * 37 % 101},0.5\n" for n in range(40)), "in no order"),
    "sensor.csv": ("step,acc_x,acc_y\n1,0.5,0.25\n2,0.25,0.5\n", "`acc_x`"),
    "particles.csv": ("epoch,step,x,y\n0,1,0.5,0.25\n0,2,0.25,0.5\n", "no loss or other training metric"),
    "sweep.csv": ("run,epoch,val_acc\na,3,0.5\nb,7,0.6\nc,9,0.7\n", "a row for each `run`"),
    "best.csv": ("lr,epoch,val_acc\n" + "".join(f"0.1,{50 - 3 * n},0.5\n" for n in SAMPLES), "in no order"),
    "metrics.csv": ("epoch,step,test_acc,test_loss\n0,0,0.9,0.3\n", "one evaluation"),
    "chat.jsonl": (lines(*[{"text": QUOTED_LOG, "score": 1}] * 3), "without a step"),
    "rollouts.jsonl": (lines(*({"step": n, "prompt": "2+2", "reward": 1.0} for n in SAMPLES)), "`prompt`"),
    "alpaca.json": (json.dumps([{"instruction": "add", "output": "4"}] * 2, indent=1), "without a step"),
    "scores.json": (json.dumps({"labels": [0, 1], "losses": [0.1, 2.3]}), "holds no training"),
    "per-image.json": (json.dumps({"files": ["a.png", "b.png"], "loss": [0.1, 2.3]}), "holds no training"),
    "weights.json": (json.dumps({"loss_weights": [1.0, 0.5], "betas": [0.9, 0.99]}), "holds no training"),
    "package.json": ('{"name": "app", "version": "1.0.0"}', "holds no training"),
    "tsconfig.json": ('{"strict": true, // always\n}', "not valid JSON"),
    "environment.yml": ("name: env\ndependencies: [numpy]\n", "not a training's settings"),
    "chart.yaml": ("a: {{ .Values.b }\n", "not valid YAML"),
    "shard": (tf_record(b"\x0a\x03abc"), "no events"),
    "events.out.tfevents.1": (event_file([]), "without scalars"),
}


@pytest.mark.parametrize("name", UNRELATED)
def test_an_unrelated_file_is_skipped_with_its_reason(name):
    content, reason = UNRELATED[name]
    with pytest.raises(NotASourceError, match=reason):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "opening", "record"),
    [
        ("coco.json", '{"images": [', '{"id": 1, "ok": true, "width": -1.5e3, "name": "\\u00e9"},\n'),
        ("alpaca.json", "[", '{"instruction": "add", "output": "4"},'),
        ("pile.jsonl", "", '{"text": "words"}\n'),
        ("rows.csv", "id,text\n", "1,words\n"),
    ],
)
def test_a_data_set_is_told_by_its_head_alone(name, opening, record):
    for shift in range(len(record)):  # Wherever in a record the head happens to end.
        stream = io.BytesIO((" " * shift + opening + record * 20_000).encode())
        with pytest.raises(NotASourceError):
            parse(File(name, 10**12, 0), stream, ParseOptions())
        assert stream.tell() == HEAD_BYTES


def test_a_large_source_is_known_wherever_its_head_ends():
    entry = '-1.5e-07, NaN, null, "nan", -Infinity, '
    for shift in range(len(entry)):
        assert len(points_of(" " * shift + '{"loss": [' + entry * 2000 + "1]}", "a.json")["loss"]) == 8001


def test_a_log_that_begins_with_its_settings_is_still_a_console_log():
    log = "".join(f"iter {step}: loss 3.1000, time 120.50ms, mfu 20.00%\n" for step in (0, 10, 20, 30))
    assert list(points_of(json.dumps({"lr": 0.1, "batch_size": 8}, indent=1) + "\n" + log)["loss"]) == [0, 10, 20, 30]


@pytest.mark.parametrize("name", ["trainer_state.json", "a.txt"])
def test_a_broken_state_is_a_failure_with_a_remedy(name):
    with pytest.raises(SourceError, match=r"broken JSON .*restore or exclude it"):
        read('{"global_step": 10, "log_history": [{"loss": 1.5, "st', name)


def test_json_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", base.MIB)
    with pytest.raises(SourceError, match="larger than the 1 MiB"):
        read(json.dumps({"lm loss": [1.5] * base.MIB}))


def test_json_past_the_nesting_limit_is_refused():
    with pytest.raises(SourceError, match="deeper than 200"):
        read('{"log_history": ' + "[" * 100_000)


def test_yaml_past_the_nesting_limit_is_refused():
    with pytest.raises(NotASourceError, match="deeper than 200"):
        read("lr:\n" + "- " * 100_000, "args.yaml")


def test_a_line_past_the_limit_is_refused():
    with pytest.raises(SourceError, match="line longer than 16 MiB"):
        read(lines(*[{"step": 1, "loss": 1}] * 2, {"step": 2, "note": "x" * (base.MAX_LINE_BYTES + 2 * base.MIB)}))


def test_more_keys_than_the_limit_are_refused():
    wide = {"step": 3} | dict.fromkeys(map(str, range(base.MAX_KEYS)), 1)
    with pytest.raises(SourceError, match="more than 50,000 metric keys"):
        read(lines({"step": 1, "loss": 1}, {"step": 2, "loss": 1}, wide))


def test_nested_keys_count_towards_the_limit_over_the_whole_file(monkeypatch):
    monkeypatch.setattr(rows, "MAX_KEYS", 3000)
    with pytest.raises(SourceError, match="more than 3,000 metric keys"):
        read(lines(*({"step": n, "loss": 1.5, "a": {str(n): 1}, "note": "x" * 1000} for n in range(4000))))


def test_settings_past_the_limit_are_reported():
    source = read(json.dumps({"lr": 0.1, "epochs": 3} | dict.fromkeys(map(str, range(5000)), 1)), "config.json")
    assert (len(source.companion.setup.params), "first 5,000 settings" in source.notes[0]) == (5000, True)


def test_more_launches_than_the_limit_are_refused():
    with pytest.raises(NotASourceError, match="more than 2,000 times"):
        read("step,loss\n" + "1,0.5\n2,0.5\n" * (base.MAX_LAUNCHES + 1))
