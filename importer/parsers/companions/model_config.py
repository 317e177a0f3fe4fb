"""A model's `config.json`, with what saving it left out and the live callback logs."""

from collections.abc import Mapping
from typing import Any

from importer.parsers import params, rows

# Saving drops the settings that equal those of the base class, which version 5 cut down.
_DEFAULTS: dict[str, Any] = {
    "return_dict": True,
    "chunk_size_feed_forward": 0,
    "id2label": {0: "LABEL_0", 1: "LABEL_1"},
    "label2id": {"LABEL_0": 0, "LABEL_1": 1},
    "problem_type": None,
    **dict.fromkeys(("output_hidden_states", "output_attentions", "is_encoder_decoder"), False),
}
_UNSET_IN_VERSION_4 = """
    cross_attention_hidden_size finetuning_task task_specific_params tokenizer_class prefix bos_token_id pad_token_id
    eos_token_id sep_token_id decoder_start_token_id bad_words_ids forced_bos_token_id forced_eos_token_id
    exponential_decay_length_penalty suppress_tokens begin_suppress_tokens
"""
_OFF_IN_VERSION_4 = """
    torchscript is_decoder add_cross_attention tie_encoder_decoder do_sample early_stopping output_scores
    return_dict_in_generate remove_invalid_values tf_legacy_loss use_bfloat16
"""
_DEFAULTS_OF_VERSION_4: dict[str, Any] = {
    **dict.fromkeys(_UNSET_IN_VERSION_4.split()),
    **dict.fromkeys(_OFF_IN_VERSION_4.split(), False),
    **dict.fromkeys(("min_length", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size"), 0),
    **dict.fromkeys(("num_beams", "num_beam_groups", "num_return_sequences"), 1),
    **dict.fromkeys(("temperature", "top_p", "typical_p", "repetition_penalty", "length_penalty"), 1.0),
    "pruned_heads": {},
    "tie_word_embeddings": True,
    "max_length": 20,
    "top_k": 50,
    "diversity_penalty": 0.0,
}
_DEFAULTS_BY_VERSION = {"4": _DEFAULTS | _DEFAULTS_OF_VERSION_4, "5": _DEFAULTS}


def is_model_config(settings: Mapping[Any, Any]) -> bool:
    return "architectures" in settings or ("model_type" in settings and "transformers_version" in settings)


def params_of(config: Mapping[str, Any]) -> dict[str, str]:
    version = config.get("transformers_version")
    defaults = _DEFAULTS_BY_VERSION.get(version.partition(".")[0], {}) if isinstance(version, str) else {}
    complete = {**defaults, **config}
    if isinstance(labels := config.get("id2label"), dict):  # JSON made text of the numbers.
        complete["id2label"] = {key if (n := rows.whole_number(key)) is None else n: labels[key] for key in labels}
    return params.spell(complete)
