"""What a map of settings or of final results is, whether it came as JSON or as YAML."""

from collections.abc import Mapping
from posixpath import basename
from typing import Any

from importer.model import Companion, File, Precedence, Setup, Source
from importer.parsers import params, rows, vocabulary
from importer.parsers.companions import model_config

_HYPERPARAMETERS = frozenset(
    """
    lr lr0 learningrate baselr blr maxlr minlr batch batchsize trainbatchsize microbatchsize globalbatchsize epochs
    numepochs nepochs maxepochs numtrainepochs maxsteps maxiter maxiters trainiters optimizer optim opt weightdecay
    momentum warmupsteps warmupepochs warmupratio lrscheduler lrschedulertype dropout gradientaccumulationsteps
    """.split()  # noqa: SIM905
)
_TOO_MANY = f"only its first {params.MAX_PARAMS:,} settings were read, the limit"
_RESULT_PREFIXES = ("train_", "eval_", "test_", "predict_")


def read(file: File, document: Mapping[Any, Any]) -> Source | None:
    if "peft_type" in document:
        return _source(file, "adapter_config", Setup(params.spell(document)), Precedence.ADAPTER)
    if model_config.is_model_config(document) and not params.are_training_arguments(document):
        return _source(file, "model_config", Setup(model_config.params_of(document)), Precedence.MODEL)
    if results := _results(document):
        return Source(file, "results", companion=Companion(results=results))
    is_lightning = basename(file.path) == "hparams.yaml"  # Its keys can be anything, and its logger nests with `/`.
    setup = params.setup_of(document, "/" if is_lightning else ".")
    leaves = {vocabulary.plain(key.rpartition(".")[2]) for key in setup.params}
    if is_lightning or params.are_training_arguments(document) or len(leaves & _HYPERPARAMETERS) >= 2:
        notes = (_TOO_MANY,) if len(setup.params) == params.MAX_PARAMS else ()
        return Source(file, "settings", companion=Companion(setup, Precedence.SCRIPT), notes=notes)
    return None


def _source(file: File, format: str, setup: Setup, precedence: Precedence) -> Source:
    return Source(file, format, companion=Companion(setup, precedence))


def _results(document: Mapping[Any, Any]) -> dict[str, float]:
    """The Trainer's `all_results.json` and its like. Scripts add the sizes of their data sets, which are no metrics."""
    keys = [key for key in document if isinstance(key, str)]
    if not any(key.startswith(_RESULT_PREFIXES) and key.endswith(("_runtime", "_loss")) for key in keys):
        return {}
    if any(isinstance(value, list | dict) for value in document.values()):
        return {}
    numbers = {key: value for key in keys if (value := rows.number(document[key])) is not None}
    is_results = 2 * len(numbers) > len(keys) and _HYPERPARAMETERS.isdisjoint(map(vocabulary.plain, keys))
    return {key: value for key, value in numbers.items() if not key.endswith("_samples")} if is_results else {}
