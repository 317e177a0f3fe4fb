"""Planted secrets reach neither the database, the artifacts, the cache nor the output."""

import json
from pathlib import Path

import pytest

from importer.errors import StoreError
from importer.uploader.stores.api import server as transport
from tests.support.servers import free_port
from tests.support.tracking import Tracking, actions
from tests.support.trainers import OUT_OF_MEMORY, Trainer

SECRETS = {
    "param": "plain-words-1234",
    "shape": "hf_" + "Qx7" * 12,
    "url": "pa55-in-a-url",
    "flag": "0123456789abcdef" * 2 + "01234567",
    "folder": "ghp_" + "Zk4" * 12,
    "far": "sk-" + "Mw9" * 14,
}
COMMIT = "89abcdef01" * 4


def plant(root):
    arguments = {
        "hub_token": SECRETS["param"],
        "dataset": f"https://ada:{SECRETS['url']}@example.org/data",
        "prompt": "x " * 2990 + SECRETS["far"],  # It straddles the length at which params are cut.
        "learning_rate": 0.1,
        "eos_token_id": 2,
        "revision": COMMIT,
    }
    trainer = Trainer(root / SECRETS["folder"], arguments=arguments)
    trainer.print(f"python train.py --wandb_api_key {SECRETS['flag']}\n").launch(55)
    trainer.print(OUT_OF_MEMORY.replace("2.00 GiB", f"2.00 GiB for {SECRETS['shape']}")).launch()
    (trainer.folder / "notes.txt").write_text("nothing to import")


def files_under(*folders):
    return [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]


def test_no_secret_leaves_the_archive(local, tmp_path, cache_home):
    plant(tmp_path)
    printed = "".join(local.start("sync", tmp_path, "--attach-logs", "--json").communicate())
    printed += json.dumps(local.import_(tmp_path, dry_run=True, experiment="another").to_json())

    stored = files_under(Path(local.uri.removeprefix("sqlite:///")).parent)
    assert {"mlflow.db", "failures.log", "train.log"} <= {path.name for path in stored}
    places = {path: path.read_bytes() for path in stored + files_under(cache_home)} | {"output": printed.encode()}
    leaks = [
        (name, place) for name, secret in SECRETS.items() for place in places if secret[:14].encode() in places[place]
    ]
    assert leaks == []
    assert (local.run().params["eos_token_id"], local.run().params["revision"]) == ("2", COMMIT)
    assert actions(local.import_(tmp_path)) == ["unchanged"]


def test_the_tracking_uris_password_stays_out_of_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "FIRST_PATIENCE", 0)
    address = f"127.0.0.1:{free_port()}"

    with pytest.raises(StoreError, match=address) as raised:
        Tracking(f"http://ada:{SECRETS['url']}@{address}").sync(tmp_path)

    assert SECRETS["url"] not in str(raised.value)


def test_logs_are_attached_only_on_request_and_only_once(local, tmp_path):
    Trainer(tmp_path / "run").launch().log.rename(tmp_path / "run" / "slurm #7.out")
    store = Path(local.uri.removeprefix("sqlite:///")).parent
    local.import_(tmp_path)
    assert not list(store.rglob("logs"))

    assert [actions(local.import_(tmp_path, attach_logs=True)) for _ in range(2)] == [["updated"], ["unchanged"]]

    [attached] = store.rglob("logs/*")
    text = attached.read_bytes().decode()
    assert (attached.name, text.count("'loss'"), text.count("%|"), "\r" in text) == ("slurm_7.out.log", 20, 1, False)


def test_folders_that_differ_only_in_a_secret_stay_apart(local, tmp_path):
    for number, name in enumerate(("api_key=first", "api_key=second")):
        Trainer(tmp_path / name / "out", tweak=number / 10, logs=False).launch()
        local.import_(tmp_path / name)

    assert (len(local.runs()), local.runs("superseded")) == (2, [])
    assert actions(local.import_(tmp_path)) == ["unchanged"] * 2
