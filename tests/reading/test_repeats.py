"""A state reads the same whichever state was read before it."""

import json
import math
import random

import jiter
import pytest

from importer import parsers
from importer.parsers import repeats
from importer.parsers.repeats import History
from tests.support.archives import read, state, tar_of, write


def entries(seed, count=900):
    chance = random.Random(seed)
    odd = [{"eval_loss": math.nan}, {"note": "a\n    }"}, {"by": {"class": 1}}, {"loss": None}, {"step": None}]
    return [
        {"loss": chance.random(), "step": n // 2, f"from_{n // 300}": n} | (chance.choice(odd) if n % 7 == 0 else {})
        for n in range(count)
    ]


def text_of(history, line_end="\n", **later):
    document = {"global_step": len(history), "log_history": history, "max_steps": 9, **later}
    return json.dumps(document, indent=2).replace("\n", line_end).encode()


def points(document):
    history = document["log_history"]
    series = (history if isinstance(history, History) else History.of(history)).series()
    listed = [(key, each.steps.tolist(), each.values.tolist()) for key, each in series.items()]
    return repr(document | {"log_history": listed})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_in_any_order_and_among_other_trainings(line_end):
    chance, first = random.Random(0), entries(0)
    histories = [first, first, first[:500] + entries(1)[500:], [*first[:400], 3, *first[400:]]]
    for _ in range(60):
        later = chance.choice([{}, {}, {"others": [{"a": 1}]}])
        data = text_of(chance.choice(histories)[: chance.randrange(250, 900)], line_end, **later)
        assert points(repeats.decode(data)) == points(jiter.from_json(data))


def test_what_repeats_is_decoded_once(monkeypatch):
    history, decoded, real = entries(2), [], jiter.from_json
    monkeypatch.setattr(jiter, "from_json", lambda data, **options: decoded.append(len(data)) or real(data, **options))
    for count in (600, 900, 500, 700, 900):
        repeats.decode(text_of(history[:count]))
    assert sum(decoded) < 1.02 * len(text_of(history))


def test_a_broken_state_is_refused_where_it_breaks():
    data = text_of(entries(3))
    repeats.decode(data)
    with pytest.raises(ValueError, match="line 2"):
        repeats.decode(data.replace(b'"global_step":', b'"global_step"'))
    with pytest.raises(ValueError, match="EOF"):
        repeats.decode(data[:-200])


@pytest.mark.parametrize("packed", [False, True])
def test_settings_that_checkpoints_repeat_are_parsed_once_and_a_change_is_not_missed(tmp_path, monkeypatch, packed):
    files = {f"run/checkpoint-{n}/trainer_state.json": state(n) for n in range(1, 6)}
    for n, width in enumerate([64, 64, 64, 64, 32], 1):
        files[f"run/checkpoint-{n}/config.json"] = json.dumps({"architectures": ["A"], "model_type": "a", "w": width})
    parse, parsed = parsers.parse, []
    monkeypatch.setattr(parsers, "parse", lambda file, *rest: parsed.append(file.path) or parse(file, *rest))
    [training] = read(write(tmp_path, {"a.tar": tar_of(files)} if packed else files), open_archives=True).trainings
    assert sum(path.endswith("config.json") for path in parsed) == 2
    assert training.params["w"] == "32"
    assert len({member.file.path for member in training.members}) == 10
