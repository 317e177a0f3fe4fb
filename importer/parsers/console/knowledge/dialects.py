"""The kinds of line that hold metrics, as data. A new dialect is one more entry in DIALECTS.

A pattern is searched for in each line that holds one of its cues. Its group `body` holds the keys and values, `step`
and `total` count, `seconds` is the time that a step took, `batches` tells one bar from another, and `label` names the
data that was evaluated. A line without a step takes that of the line before it.
"""

from dataclasses import dataclass

from importer.model import Rounding

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
_GROUPED_NUMBER = rf"(?:\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|{NUMBER})"
_FOUR_DIGITS = Rounding(relative=5e-4, absolute=5e-5)


@dataclass(frozen=True, slots=True)
class Pairs:
    """How a body spells its keys and values. `pattern` has the groups `key`, and `number` or `other`."""

    pattern: str
    number: str = NUMBER


def _mapping(quote: str) -> Pairs:
    """A dict as Python or JSON prints it. A number may be quoted, or wrapped as `np.float64(1.5)` is."""
    opening = rf"(?:{quote}|(?:np\.\w+|tensor|array)\()?"
    other = r"""'[^']*'|"[^"]*"|\{.*?\}|\[.*?\]|[^,]*"""
    return Pairs(
        rf"{quote}(?P<key>[^{quote}]+){quote}: "
        rf"(?:{opening}(?P<number>{NUMBER})(?={quote}?(?:, |$)|\))|(?P<other>{other}))"
    )


def _spaced(key: str, between: str, number: str = NUMBER) -> Pairs:
    """Keys and numbers in a row. A unit may follow a number, but not more of a date, a time or a ratio."""
    return Pairs(rf"(?<![\w.])(?P<key>{key}){between}(?P<number>(?>{number}))(?![:/]\d|\.\d)", number)


@dataclass(frozen=True, slots=True)
class Line:
    cues: tuple[str, ...]
    pattern: str
    pairs: Pairs | None = None  # None for a heading, which gives its step to one of the lines after it.
    step_key: str | None = None  # Where the step is one of the pairs.
    rename: tuple[tuple[str, str], ...] = ()  # Substitutions in keys. `{label}` is the line's label.
    validation: bool = False  # Such lines alone may come from an evaluation, and do not show a training.
    ahead: int | None = None  # For a line without a step: it belongs so many steps before the line after it.
    not_after: str | None = None  # A pattern for what, earlier in the line, makes it another program's.


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    lines: tuple[Line, ...]
    rounding: Rounding = _FOUR_DIGITS
    counts_epochs: bool = False
    marks_finish: bool = False  # Its program always says when it has finished.
    paces: tuple[tuple[str, float], ...] = ()  # Keys that hold the time of one step, each with its unit in seconds.
    placeholders: tuple[str, ...] = ()  # Keys whose negative whole values stand for no value.


_PIPED = Pairs(rf"(?:^|(?<=\|)) *+(?P<key>[A-Za-z][^|:]{{0,80}}?)(?:: *+| ++)(?P<number>(?>{NUMBER}))(?= *+(?:\||$))")
_COLON = _spaced(r"[A-Za-z][\w/@.()-]{0,80}+", r": *+", _GROUPED_NUMBER)
_WORDS = _spaced(
    r"[A-Za-z][\w/@.()-]{0,80}+(?: [A-Za-z][\w/@.()-]{0,80}+){0,3}?", r"(?: ?[:=] *+| ++)", _GROUPED_NUMBER
)
_LINE_START = r"(?:^|(?<=[\]:|Z-] )|(?<=\]:)|(?<=stdout F )|(?<=\d\d\d )|(?<=:\d\d )|(?<=\d\) ))"  # Or a prefix's end.

# A dict that is part of an expression, a string or a comment is source code, or the repr of something else.
_OPENING = r"\{(?<![(=\"]\{)(?<!= \{)(?<!^# \{)"
_DICT = r"(?P<body>'[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+)\}(?![,)\]}\"'])"
_SWIFT_STEP = r"(?=[^{}]*?/max_steps': '(?P<step>\d+)/(?P<total>\d+))"

TRAINER = Dialect(
    "trainer_log",
    (
        Line(("'global_step/max_steps': ",), _OPENING + _SWIFT_STEP + _DICT, _mapping("'")),
        Line(("'epoch': ", "{'train_runtime': "), _OPENING + _DICT, _mapping("'")),
    ),
    Rounding(relative=5e-5),
    marks_finish=True,
)
TRAINER_QUOTED = Rounding(relative=5e-4)  # From version 5, it prints four digits.


def _megatron_evaluation(where: str, name: str) -> Line:
    """Its keys are those that Megatron gives to TensorBoard."""
    cues = tuple(f" {what} at {when}" for what in ("loss", "results") for when in ("iteration", "the end of training"))
    pattern = (
        rf"(?<![\w/.-])(?P<label>[\w/.-]++) (?:loss|results) at (?:iteration +(?P<step>\d+)|the end of training)"
        rf"{where}\|(?P<body>.* value: .*)"
    )
    return Line(cues, pattern, _PIPED, rename=((" value$", f" {name}"), (" PPL$", f" {name} ppl")), validation=True)


_OWN_CELLS = r"(?:[^\[]++|(?<!\|)(?<!\| )\[)*+"  # Up to another rank's line, which may be glued on.

MEGATRON = Dialect(
    "megatron_log",
    (
        Line(
            ("elapsed time per iteration",),
            rf"iteration +(?P<step>\d+)/ *(?P<total>\d+) \|(?P<body>{_OWN_CELLS})",
            _PIPED,
        ),
        _megatron_evaluation(r"[^|]*test (?:set|data) *", "test"),
        _megatron_evaluation(r"[^|]*", "{label}"),
    ),
    Rounding(relative=5e-4, absolute=5e-4),
    marks_finish=True,
    paces=((r"elapsed time per iteration \(ms\)", 0.001), (r"elapsed time per iteration \(s\)", 1)),
)

_UPDATES = r"(?:\w+_)?num_updates"
_NAMED = _spaced(r"\w{1,80}+", "[ =]")

FAIRSEQ = Dialect(
    "fairseq_log",
    (
        Line(('"valid_num_updates": ',), r'\{(?P<body>"epoch": .*)\}', _mapping('"'), _UPDATES, validation=True),
        Line(('num_updates": ',), r'\{(?P<body>"epoch": .*)\}', _mapping('"'), _UPDATES),
        Line((" num_updates=",), r"epoch \d+: +\d+ / \d+ (?P<body>.*)", _NAMED, _UPDATES),
        Line(
            ("| num_updates ",),
            r"epoch \d+ \| valid on '(?P<label>[^']+)' subset(?P<body>.*)",
            _NAMED,
            _UPDATES,
            rename=(("^(?:valid_)?", "{label}_"),),
            validation=True,
        ),
        Line(("| num_updates ",), r"epoch \d+(?P<body> \| loss .*)", _NAMED, _UPDATES, rename=(("^", "train_"),)),
    ),
    Rounding(relative=5e-6, absolute=5e-4),
    marks_finish=True,
)

_TITAN = r"step: +(?P<step>\d+) +(?P<body>loss: .*)"

TORCHTITAN = Dialect(
    "torchtitan_log",
    (
        Line(("validate step: ",), _TITAN, _COLON, rename=(("^", "validate "),), validation=True),
        Line((" memory: ",), _TITAN, _COLON),
    ),
    marks_finish=True,
    placeholders=("loss", "validate loss"),
)

_DASHED = Pairs(rf"(?<= - )(?P<key>(?:(?! - )[^:]){{1,80}}+): (?P<number>(?>{NUMBER}))")
# A redraw has an ETA in place of the time, or has not reached the end, or is rubbed out.
_KERAS_RESULT = r"(?P<seconds>\d++)s(?: \d++[mu]?s/(?:step|sample))?(?P<body> - [^\x08]*+)$"

KERAS = Dialect(
    "keras_log",
    (
        # Some versions repeat the first heading before each validation, glued to a redraw.
        Line(("Epoch ",), r"(?<!\d)Epoch (?P<step>\d+)/(?P<total>\d+) *+(?:$|\d{4}-|WARNING)"),
        Line(
            ("s - ", "/step - ", "/sample - "),
            r"(?<![\d/])(?P<batches>\d++)/(?P=batches) (?:\[=++\] -|(?:━)++|-) ++(?!.*\d/\d++ (?:\[|━))"
            + _KERAS_RESULT,
            _DASHED,
        ),
        Line(("s - ",), r"(?<![^\s\]:])(?<!ETA: )" + _KERAS_RESULT, _DASHED, not_after=r"\d/\w+ (?:\[|━|- |$)"),
    ),
    counts_epochs=True,
)

_STEP = _LINE_START + r" *+(?:[Ss]tep|[Ii]ter):? *+(?P<step>\d++)(?:/ *+(?P<total>\d++))?(?: \([\d.]++%\)| step \d++)?"
_LOSS = r"(?i:(?:train|val)[ _])?[Ll]oss"
_LOSS_CUES = (
    ": loss",
    ": Loss",
    ", loss",
    ", Loss",
    "| loss:",
    "| Loss",
    "rain loss",
    "rain Loss",
    "val loss ",
    "| lr ",
)
_EPOCH = "[Ee]poch"  # A step that follows an epoch may count from the start of that epoch.

NANOGPT = Dialect(
    "nanogpt_log",
    (
        # nanoGPT, build-nanogpt, nanochat and llm.c
        Line(_LOSS_CUES, _STEP + rf"(?::| \||,) (?P<body>{_LOSS}.*)", _WORDS, not_after=_EPOCH),
        Line(("| Validation ",), _STEP + r" \| (?P<body>Validation .*)", _WORDS, validation=True),
        Line(("val loss ",), _LINE_START + rf"(?P<body>val loss {NUMBER})$", _WORDS, validation=True, ahead=1),
        Line(
            ("validation loss: ",),
            _LINE_START + rf"(?P<body>validation loss: {NUMBER})$",
            _WORDS,
            validation=True,
            ahead=0,
        ),
        # modded-nanogpt
        Line(
            (" train_loss:", " val_loss:", " train_time:"),
            _STEP + r" (?P<body>(?:\w+_loss|train_time):.*)",
            _COLON,
            not_after=_EPOCH,
        ),
        # llama2.c
        Line(
            ("| lr ",),
            _LINE_START + r"(?P<step>\d++) \| (?P<body>loss \S+ \| lr .*)",
            _WORDS,
            not_after="[A-Za-z]:? $",
        ),
        # The files that llm.c and build-nanogpt write
        Line((" trl:", " tel:", " eval:"), r"\bs:(?P<step>\d+) (?P<body>(?:trl|tel|eval):.*)", _COLON),
        Line((" train ", " val ", " hella "), r"^(?P<step>\d+) (?P<body>(?:train|val|hella) \d+\.\d{4,})$", _WORDS),
    ),
    paces=(("time|dt|step_avg", 0.001),),
    placeholders=("mfu",),
)

DIALECTS = (TRAINER, MEGATRON, FAIRSEQ, TORCHTITAN, KERAS, NANOGPT)
"""A line belongs to the first that reads it."""
