import pytest

from importer.errors import SourceError
from importer.model import Ending
from tests.support.accounts import curve, state


def trace_of(**options):
    (trace,) = state("a.txt", {10: 2.0}, **options).traces
    return trace


def test_entries_that_share_a_step_give_one_point_per_key():
    trace = trace_of(extra=[{"step": 10, "epoch": 0.1}, {"step": 10, "epoch": 0.1, "eval_loss": 3.0}])
    assert {key: curve(trace, key) for key in trace.series} == {
        "loss": {10: 2.0},
        "epoch": {10: 0.1},
        "eval_loss": {10: 3.0},
    }


def test_the_epochs_of_a_streamed_dataset_are_no_count():
    assert "num_train_epochs" not in trace_of(num_train_epochs=2**63 - 1).setup.params
    assert trace_of(num_train_epochs=3).setup.params["num_train_epochs"] == "3"


@pytest.mark.parametrize(("callbacks", "ending"), [({"EarlyStoppingCallback": {}}, Ending.FINISHED), ({}, Ending.OPEN)])
def test_only_an_early_stop_finishes_a_checkpoint_short_of_its_total(callbacks, ending):
    control = {"TrainerControl": {"args": {"should_training_stop": True}}}
    assert trace_of(stateful_callbacks=callbacks | control).ending is ending


def test_a_summary_finishes_it_only_at_its_last_step():
    assert trace_of(runtime=5).ending is Ending.FINISHED
    assert trace_of(extra=[{"step": 5, "train_runtime": 5}]).ending is Ending.OPEN


def test_a_history_of_another_type_is_refused():
    with pytest.raises(SourceError, match="log_history"):
        trace_of(log_history="oops")
