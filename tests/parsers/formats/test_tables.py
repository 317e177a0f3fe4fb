"""CSV and JSON Lines as people save them, and with the odd values that programs write."""

import math

import pytest

from importer.errors import SourceError
from importer.parsers.base import HALF_WRITTEN
from importer.parsers.early_stop import ran_out_of_patience
from tests.support.formats import lines, points, points_of, read

CLEAN = {"loss": {1: 1.5, 2: 0.25}, "val_acc": {1: 0.125, 2: 1234.5}}


@pytest.mark.parametrize(
    "saved",
    [
        "epoch,loss,val_acc\n1,1.5,0.125\n2,0.25,1234.5\n",
        "epoch;loss;val_acc\n1;1.5;0.125\n2;0.25;1234.5\n",
        "epoch;loss;val_acc\n1;1,5;0,125\n2;2,5E-01;1.234,5\n",
        "epoch\tloss\tval_acc\n1\t1,5\t0,125\n2\t0,25\t1 234,5\n",
        '"epoch","loss","val_acc"\n"1","1,5","0,125"\n"2","0,25","1234,5"\n',
        'epoch,loss,val_acc\n1,1.5,0.125\n2,0.25,"1,234.5"\n',
        "sep=;\nLoss by epoch; second try\n;;\nepoch;loss;val_acc\n\n1;1.5;0.125\n;;\n2;0.25;1234.5\n",
        "   Epoch ,  loss,  val_acc \n   1 ,  1.5 , 0.125\n   2.0,  0.25,  1234.5 \n",
        ",epoch,loss,val_acc,,\n0,1,1.5,0.125,,\n1,2,0.25,1234.5,,\n",
        "epoch,loss,val_acc\n1,1.5,0.125,\n2,0.25,1234.5,\n",
        "epoch,loss,val_acc\n\uff11,\uff11.5,0.125\n2,0.25,1234.5\n",
        "epoch,loss,val_acc\n1,\"tensor(1.5, device='cuda:0')\",np.float64(0.125)\n2,tensor([0.25]),[1234.5]\n",
        "epoch_num,loss,val_acc\n1,1.5,0.125\n2,0.25,1234.5\n",
        "# epoch,loss,val_acc\n1,1.5,0.125\n2,0.25,1234.5\n",
        'epoch,loss,val_acc,note\n1,1.5,0.125,"warm, then\ncold"\n2,0.25,1234.5,ok\nmean,0.875,617.3,\n',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(saved):
    assert points_of(saved) == CLEAN


def test_a_comma_that_could_mean_either_is_refused_by_name():
    with pytest.raises(SourceError, match=r"`1,500`.*decimals or thousands"):
        read("step\tloss\n1\t1,500\n2\t1,250\n")


def test_decimal_commas_between_commas_are_refused_by_name():
    with pytest.raises(SourceError, match="decimal commas"):
        read("step,loss\n1,1,5\n2,1,25\n")


def test_an_empty_cell_is_no_point_but_nan_is_one():
    found = points_of("step,loss\n1,\n2,nan\n3,inf\n4,n/a\n5,0.1\n")["loss"]
    assert math.isnan(found.pop(2))
    assert found == {3: math.inf, 5: 0.1}


def test_text_among_numbers_is_reported():
    assert read("step,loss\n1,0.5\n2,#DIV/0!\n").notes == ("cells of `loss` that are no number were left out: 1",)


@pytest.mark.parametrize("thousand", ["1.000", "1\u00a0000", "1'000"])
def test_steps_may_have_their_thousands_marked(thousand):
    assert points_of(f"step;loss\n500;0,5\n{thousand};0,25\n") == {"loss": {500: 0.5, 1000: 0.25}}


def test_printed_rows_that_end_in_a_traceback_failed():
    rows = lines(*({"step": step, "loss": 0.5} for step in range(5)))
    (trace,) = read(rows + "Traceback (most recent call last):\nOSError: [Errno 28] No space left on device\n").traces
    assert (trace.failure.cause, trace.failure.line) == ("disk_full", 7)


def test_every_digit_of_a_number_is_kept():
    values = [0.1 + 0.2, 1 / 3, 5e-324, 0.16953247102972183]
    table = "step,loss\n" + "".join(f"{step},{value!r}\n" for step, value in enumerate(values))
    assert list(points_of(table)["loss"].values()) == values


def test_a_later_header_may_bring_other_columns():
    first, second = read("epoch,loss\n0,1.5\n1,1.25\nepoch,lr,loss\n2,0.1,1.0\n").traces
    assert (points(first), points(second)) == ({"loss": {0: 1.5, 1: 1.25}}, {"lr": {2: 0.1}, "loss": {2: 1.0}})


def test_columns_of_one_name_stay_apart():
    assert points_of("step,loss,loss\n1,1.5,2.5\n") == {"loss": {1: 1.5}, "loss.1": {1: 2.5}}


def test_a_last_cell_that_may_be_cut_is_left_out_and_reported():
    source = read("step,loss,acc\n1,1.5,0.25\n2,1.25,0.3")
    assert points(source.traces[0]) == {"loss": {1: 1.5, 2: 1.25}, "acc": {1: 0.25}}
    assert "line break" in source.notes[0]


@pytest.mark.parametrize("cut", ["0.25,", "0.25,1", "0.25,1,", "0.25,1,1"])
def test_a_row_that_is_cut_before_its_step_ends_is_left_out_whole(cut):
    assert points_of("loss,epoch,step\n0.5,0,9\n" + cut) == {"loss": {9: 0.5}, "epoch": {9: 0}}


@pytest.mark.parametrize("saved", [",loss,val_loss\n0,2,3\n1,1,4\n", "Title\nloss;val_loss\n2;3\n\n1;4\n"])
def test_the_rows_of_a_keras_history_are_its_epochs(saved):
    assert points_of(saved) == {"loss": {0: 2, 1: 1}, "val_loss": {0: 3, 1: 4}}


def test_a_header_may_be_longer_than_the_head_of_its_file():
    names = ",".join(f"grad_norm/layers.{layer}.weight" for layer in range(3000))
    found = points_of(f"epoch,{names},step\n0,{'0.5,' * 3000}9\n", "metrics.csv")
    assert (len(found), found["grad_norm/layers.2999.weight"]) == (3001, {9: 0.5})


def test_a_last_cell_with_as_many_decimals_as_all_above_it_needs_no_line_end():
    assert points_of("step,loss\n1,11.5000\n2,-1.2500\n3,1.1250\n4,1.0625")["loss"][4] == 1.0625


def test_odd_values_never_cost_their_neighbours():
    row = {"loss": 0.5, "text number": "1e-3", "flag": True, "none": None, "list": [1], "word": "x", "huge": 10**400}
    found = points_of(lines({"step": 1, "loss": 1.5}, {"step": 2, **row, "val": {"top": {"1": 0.25}, "name": "a"}}))
    expected = {"text number": 0.001, "flag": 1, "huge": math.inf, "val.top.1": 0.25}
    assert found == {"loss": {1: 1.5, 2: 0.5}} | {key: {2: value} for key, value in expected.items()}


def test_odd_steps_cost_only_their_own_rows_and_are_reported():
    source = read(lines(*({"step": step, "loss": 0.5} for step in (-1, "2", 2.5, 3.0, "x", 2**63, "1e+06", 2**62))))
    assert list(points(source.traces[0])["loss"]) == [-1, 2, 3, 10**6, 2**62]
    assert source.notes == ("rows whose `step` is no whole number were left out: 3",)


def test_odd_keys_are_kept_as_written():
    keys = ["loss", "recall@5", "timing(s)/gen", "损失", "e\u0301", "k" * 300, "a b", "a_b"]
    assert list(points_of(lines(*({"step": step} | dict.fromkeys(keys, 0.5) for step in (1, 2))))) == keys


def test_fractions_of_epochs_are_numbered_and_marked_as_estimated():
    (trace,) = read("epoch,loss\n0.25,4\n0.5,3\n0.75,2\n1.0,1\n").traces
    assert points(trace) == {"epoch": {1: 0.25, 2: 0.5, 3: 0.75, 4: 1}, "loss": {1: 4, 2: 3, 3: 2, 4: 1}}
    assert trace.steps_estimated


def test_an_epochs_results_lie_at_the_step_before_them_and_overwrite_nothing():
    found = points_of(lines({"step": 5, "loss": 2}, {"step": 10, "loss": 1}, {"epoch": 1, "loss": 1.5, "val_acc": 0.5}))
    assert found == {"loss": {5: 2, 10: 1}, "epoch/loss": {10: 1.5}, "epoch": {10: 1}, "val_acc": {10: 0.5}}


def test_a_counter_that_only_closing_rows_have_is_not_the_step():
    rows = [{"iter": step, "loss": 0.5} for step in range(12)]
    assert len(points_of(lines(*rows[:6], {"global_step": 5}, *rows[6:], {"global_step": 11}))["loss"]) == 12


@pytest.mark.parametrize(("epochs", "stopped_early"), [(5, True), (4, False), (6, False)])
def test_ultralytics_stopped_early_if_it_ended_just_its_patience_after_its_best(epochs, stopped_early):
    rows = "".join(f"{epoch},1.5,0.5,{0.4 if epoch == 2 else 0.3}\n" for epoch in range(1, epochs + 1))
    (trace,) = read("epoch,train/box_loss,metrics/mAP50(B),metrics/mAP50-95(B)\n" + rows).traces
    assert ran_out_of_patience(trace.series, {"patience": "3"}) == stopped_early


def test_a_planned_total_is_not_taken_for_the_step():
    assert points_of("steps,epoch,loss\n500,1,2\n500,2,1\n")["loss"] == {1: 2, 2: 1}


@pytest.mark.parametrize("moment", ["15.03.2024 10:00", "3/15/2024 10:00", "2024/03/15 10:00:00", "15 Mar 2024 10:00"])
def test_dates_may_be_in_a_countrys_own_style(moment):
    assert read(f"step,timestamp,loss\n1,{moment},0.5\n").traces[0].started == 1710496800000


def test_a_later_date_tells_the_day_from_the_month_or_else_the_doubt_is_reported():
    table = "step,date,loss\n1,01/03/2024 00:00,0.5\n"
    assert read(table + "2,13/03/2024 00:00,0.5\n").traces[0].started == 1709251200000
    assert read(table).traces[0].started is None
    assert "`01/03/2024 00:00` may be day or month first" in read(table).notes[0]


def test_a_phase_is_one_in_any_letter_case_and_needs_no_line_end():
    assert points_of("step,loss,split\n1,3,Train\n2,2,train\n3,1,train") == {"train/loss": {1: 3, 2: 2, 3: 1}}


@pytest.mark.parametrize("moment", ["1704110400", "1704110400000", "2024-01-01 12:00:00", "2024-01-01T13:00:00+01:00"])
def test_a_column_of_moments_gives_the_times(moment):
    (trace,) = read(f"step,timestamp,loss\n1,{moment},0.5\n").traces
    assert {key: each.times.tolist() for key, each in trace.series.items()} == {"loss": [1704110400000]}


def test_broken_lines_are_reported_and_the_rows_around_them_kept():
    glued = b'{"step": 2, "lo{"step": 2, "loss": 2, "host": "\xff"}\n'
    source = read(b'{"step": 1, "loss": 3}\nKilled\n' + glued + b'\0\0{"step": 3, "loss": 1}\n{"step": 4, "loss": 0.')
    assert points(source.traces[0]) == {"loss": {1: 3, 2: 2, 3: 1}}
    assert source.notes == (HALF_WRITTEN, "lines that are no JSON object were left out: 1")


def test_a_log_of_one_row_is_read():
    assert points_of(lines({"epoch": 0, "train_loss": 0.5})) == {"train_loss": {0: 0.5}}


def test_a_long_log_is_read_whole_across_blocks():
    found = points_of(lines(*({"step": step, "loss": step / 7, "note": "x" * 100} for step in range(12_000))))
    assert found == {"loss": {step: step / 7 for step in range(12_000)}}
