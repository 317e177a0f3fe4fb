"""What each command prints, and what its flags do."""

import json
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command_line import EXAMPLES, run, write_state

pytestmark = pytest.mark.usefixtures("archive", "store")


def cells(output):
    return [re.split(r"\s{2,}", line) for line in output.splitlines()]


def result_of(*arguments, **environment):
    return json.loads(run(*arguments, "--json", **environment).stdout)


def names_found(*flags):
    return sorted(training["name"] for training in result_of("inspect", "runs", *flags)["trainings"])


def test_import_prints_a_table_what_it_skipped_and_a_link():
    result = run("import", "runs")
    assert (result.exit_code, result.stderr) == (0, "")
    assert cells(result.stdout)[:3] == [
        ["Name", "Outcome", "Steps", "Launches", "Best metric"],
        ["done", "finished", "30", "1", "eval_loss 1.5"],
        ["halfway", "unfinished", "30/60", "1", "eval_loss 1.5"],
    ]
    assert re.search(r"^Skipped, as it .+:\n  runs/notes.txt$", result.stdout, re.MULTILINE)
    assert result.stdout.endswith("/#/experiments/1/runs?workflowType=machine_learning\n")


def test_a_second_import_says_that_nothing_changed():
    run("import", "runs")
    output = run("import", "runs").stdout
    assert "2 trainings: 2 unchanged." in output
    assert "Wrote" not in output


def test_trainings_of_one_name_are_told_apart_by_their_paths(archive):
    write_state(archive / "again/done", first_loss=5.0)
    assert {row[0] for row in cells(run("import", "runs").stdout)[1:4]} == {"runs/done", "runs/again/done", "halfway"}


def test_the_table_of_a_large_archive_is_cut_and_says_so(archive):
    for number in range(50):
        write_state(archive / f"more-{number}", first_loss=5.0 + number)
    output = run("import", "runs").stdout
    assert "and 12 more, which --report and --json list" in output
    assert "52 trainings: 52 created." in output


def test_a_dry_run_forecasts_and_makes_no_store():
    output = run("import", "runs", "--dry-run", MLFLOW_TRACKING_URI=None).stdout
    assert re.search(r"would create 1 experiment and 2 runs, and send 14 points in \d+ requests", output)
    assert not Path("mlflow.db").exists()


def test_the_experiment_comes_from_the_flag_else_the_environment_else_the_default():
    assert [*result_of("import", "runs", "--experiment", "a", MLFLOW_EXPERIMENT_NAME="b")["experiments"]] == ["a"]
    assert [*result_of("import", "runs", MLFLOW_EXPERIMENT_NAME="b")["experiments"]] == ["b"]
    assert [*result_of("import", "runs")["experiments"]] == ["backfill"]


def test_the_link_leads_to_the_server_without_the_login(server_uri, experiment):
    output = run(
        "import", "runs", "--tracking-uri", server_uri.replace("//", "//ana:hunter22@"), "--experiment", experiment
    )
    assert re.search(rf"^Open {server_uri}/#/experiments/\d+/runs\?workflowType", output.stdout, re.MULTILINE)
    assert "hunter22" not in output.output


@pytest.mark.parametrize("command", ["import", "sync", "inspect", "verify"])
def test_json_is_one_object_with_the_exit_status(command, archive):
    (archive / "done/trainer_state.json").write_text('{"global_step": 3, "log_history": [}]}')
    result = run(command, "runs", "--json")
    assert json.loads(result.stdout)["exit_status"] == result.exit_code == 1


@pytest.mark.parametrize("command", ["import", "inspect"])
def test_report_writes_the_page(command):
    assert run(command, "runs", "--report", "all.html").stderr == "Report: all.html\n"
    assert all(text in Path("all.html").read_text() for text in ('"halfway"', '"notes.txt"'))


def test_sync_off_a_terminal_is_silent_while_it_does_its_work():
    assert run("sync", "runs").output == ""
    assert result_of("undo")["imports"][0]["trainings"] == 2


@pytest.mark.parametrize(("quiet_for", "outcome"), [("0s", "unfinished"), ("1H 30m", "running"), ("0.5d", "running")])
def test_stale_after_takes_durations_as_people_type_them(quiet_for, outcome):
    runs = result_of("sync", "runs/halfway", "--stale-after", quiet_for)["runs"]
    assert runs[0]["summary"]["outcome"] == outcome


def test_inspect_tells_launches_and_why_each_file_belongs():
    output = run("inspect", EXAMPLES / "slurm-time-limit").stdout
    assert output.startswith("gpt2-tiny  finished, at step 200\n")
    assert re.search(r"launch 1 +killed: time limit; steps up to \d+, \d+ lost, job 101", output)
    assert re.search(r"the other stream of slurm-102.out:\n +\S+/slurm-102.err \(trainer_log\)\n", output)
    assert output.endswith("1 training: 1 finished.\n")


def test_reading_flags_reach_the_archive(archive):
    write_state(archive / ".git/hidden", first_loss=5.0)
    with tarfile.open(archive / "old.tar", "w") as packed:
        packed.add(write_state(archive.parent / "packed", first_loss=6.0), "packed")
    assert names_found() == ["done", "halfway"]
    assert names_found("--exclude", "done", "--exclude", "half*", "--no-prune") == ["hidden"]
    assert names_found("--open-archives", "--workers", "1") == ["done", "halfway", "packed"]


def test_timezone_reads_times_that_name_none():
    def started(zone):
        return result_of("inspect", EXAMPLES / "megatron-nccl-timeout", "--timezone", zone)["trainings"][0]["started"]

    assert started("UTC") - started("Asia/Tokyo") == 9 * 3600 * 1000


def test_the_config_can_name_the_paths():
    Path("backfill.toml").write_text('paths = ["runs/done"]\n')
    assert run("inspect", "--config", "backfill.toml").stdout.endswith("1 training: 1 finished.\n")


def test_verify_names_each_difference(store):
    run("import", "runs")
    assert run("verify", "runs").stdout == "2 trainings: 2 equal to MLflow.\n"
    with closing(sqlite3.connect(store.removeprefix("sqlite:///"))) as database, database:
        database.execute("update metrics set value = 9 where key = 'loss' and value = 3.8")
    result = run("verify", "runs")
    assert result.exit_code == 1
    assert re.match(r"halfway  runs/halfway\n  .*loss.* 20\b", result.stdout)
    assert result.stdout.endswith("2 trainings: 1 equal to MLflow, 1 different.\n")


def test_undo_lists_imports_and_takes_one_back():
    assert run("undo").stdout == "The experiment backfill holds no import.\n"
    import_id = re.search(r"This is import (\S+),", run("import", "runs").stdout)[1]
    assert cells(run("undo").stdout)[1][::2] == [import_id, "2"]
    assert "Would delete 2 runs" in run("undo", import_id, "--dry-run").stdout
    assert "Deleted 2 runs" in run("undo", import_id).stdout
    assert "2 created" in run("import", "runs").stdout
