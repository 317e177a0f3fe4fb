"""The one redactor, which all text passes before it is sent, printed or cached, and before it is cut to length.

Redacting twice gives the same as redacting once. Every pattern starts at a literal and never reads far without
consuming what it read, so the time is linear in the text.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

MASK = "[redacted]"

# Secrets that show by their shape. The group, if there is one, is the part to hide.
_SHAPES = {
    "private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[\w\s+/=\\:,]|-(?!--))+)",
    "URL with a password": r"://([^\s/:@]{0,256}:(?!\d+[/?])(?:(?!://)\S){0,1024})@(?=[\w\[/])",
    "URL with a token for a user": r"://(?!git@)([^\s/:@]{16,1024})@",
    "signed URL": r"(?:\?|&)(?:sig|Signature|X-Amz-Signature|X-Goog-Signature|key)=([^\s&\"']+)",
    "bearer token": r"earer (?<=[Bb]earer )([\w.~+/=-]{16,})",
    "Hugging Face": r"hf_(?<![A-Za-z0-9]hf_)[A-Za-z0-9]{30,}",
    "Hugging Face organisation": r"api_org_[A-Za-z0-9]{30,}",
    "Weights & Biases": r"wandb_v1_\w{20,}",
    # Its older keys look like commit hashes, so only their place gives them away.
    "Weights & Biases login": r"wandb[ .]login\W{1,4}(?:(?:\w{1,12}|-{1,2}\w{1,12})\W{1,4}){0,3}?([\w-]{40,})",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "GitHub, fine-grained": r"github_pat_\w{30,}",
    "GitLab": r"glpat-[\w-]{20,}",
    "OpenAI and Anthropic": r"sk-(?<![A-Za-z0-9]sk-)(?:(?:proj|ant|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "AWS": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "Google": r"AIza[\w-]{35}",
    "Google OAuth": r"ya29\.[\w-]{20,}",
    "Slack": r"xox[abeoprs]-[\w-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/([\w/]{20,})",
    "Discord webhook": r"/api/webhooks/([\w/-]{20,})",
    "Databricks": r"dapi[0-9a-f]{32}",
    "PyPI": r"pypi-AgE[\w-]{30,}",
    "JSON web token": r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
_SHAPE_PATTERNS = tuple(re.compile(shape, re.ASCII) for shape in _SHAPES.values())

# How the name of a secret ends, in lower case: a word, and what must stand before that word, if anything.
_KEY_OWNERS = "api|access|secret|private|account|auth|app|licen[sc]e|encryption|signing|master|wandb|openai|hf|comet"
_NAMES = {
    "token": "",
    "password": "",
    "passwd": "",
    "passphrase": "",
    "pwd": "[_-]",
    "pass": "(?:db|pg|sql|smtp|mail|user|admin|redis|proxy)[_-]?",
    "secret": "",
    "credential": "",
    "authorization": "",
    "cookie": "",
    "webhook": "",
    "key": f"(?:{_KEY_OWNERS})[ _-]?",
}
_NAME_TAIL = r"(?:(?<=credential)s|[_-]?(?:id(?<!token_id)(?<!token-id)(?<!tokenid)|url|value|\d{1,2}))?"
_SECRET_NAME = re.compile(f"(?:{'|'.join(before + word for word, before in _NAMES.items())}){_NAME_TAIL}$")

# In machine learning, a token is mostly a piece of text.
_TEXT_TOKEN = re.compile(
    r"(?<![a-z])(?:[be]o[sdtmi]|pad|padding|unk|sep|cls|class|mask|start|end|stop|special|image|img|video|audio|vision"
    r"|blank|delimiter|prefix|suffix|middle|placeholder|first|last|next|new|per|unexpected|invalid)[ _-]?token[\d_-]*$"
)
_NO_SECRET = re.compile(rf"(?i)|none|null|true|false|\*+|<[^<>]*>|\$\{{?\w+\}}?|{re.escape(MASK)}")
_NO_TOKEN = re.compile(r"-?\d{1,7}(?:\.\d+)?|\[[A-Z]+\]")

# What joins a name to its value: `a=b`, `"a": "b"`, Megatron's `a ..... b`; and for flags `--a b`, `'--a', 'b'`.
_JOINT = r"(?:\\?[\"'])?[ \t]{0,80}(?:=>|[:=]|\.{3,200})[ \t]{0,80}|(?P<flag>[ \t]{1,80}(?!-)|[\"'], ?(?=[\"'][^-]))"
_ASSIGNMENTS = {word: re.compile(f"(?P<end>{word}{_NAME_TAIL})(?:{_JOINT})") for word in _NAMES}
_FLAG = re.compile(r"(?<![\w-])--?[\w.-]+$")
_VALUE = re.compile(
    r"""\\"([^\n"]*?)\\"|"((?:\\.|[^\n"\\])*)"|'([^\n']*)'"""
    rf"|(?i:(?:bearer|basic|token) )?[\"']?({re.escape(MASK)}|\S*[^\s,;)}}\]\"'])"
)
_LONGEST_NAME = 80
_LONGEST_VALUE = 8192


def redact(text: str) -> str:
    """Hide known token shapes, credentials in URLs, and the values of secret-named keys and flags."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted([*_shaped_secrets(text), *_named_secrets(text)]):
        if start >= position:
            pieces += text[position:start], MASK
        position = max(position, end)
    return "".join(pieces) + text[position:]


def redact_params(params: Mapping[str, str]) -> dict[str, str]:
    """Redact keys and values, and hide the whole value of a secret-named key."""
    return dict(map(_redact_param, params.items()))


@lru_cache(maxsize=1 << 14)  # Trainings share most of their params.
def _redact_param(param: tuple[str, str]) -> tuple[str, str]:
    key, value = param
    return redact(key), MASK if _is_secret(key[-_LONGEST_NAME:].lower(), value) else redact(value)


def _shaped_secrets(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _SHAPE_PATTERNS:
        if pattern.search(text):  # Nearly all text is short and clean, and this is the cheapest way to see it.
            yield from (found.span(pattern.groups) for found in pattern.finditer(text))


def _named_secrets(text: str) -> Iterator[tuple[int, int]]:
    lowered = text.encode("ascii", "replace").lower().decode()  # Unlike `str.lower`, this keeps every offset.
    for pattern in [pattern for word, pattern in _ASSIGNMENTS.items() if word in lowered]:
        hidden_until = 0
        for found in pattern.finditer(lowered):
            name = lowered[max(0, found.end("end") - _LONGEST_NAME) : found.end("end")]
            if found.start() < hidden_until or (found["flag"] and not _FLAG.search(name)):
                continue
            value = _VALUE.match(text, found.end(), found.end() + _LONGEST_VALUE)
            if value and value.lastindex and _is_secret(name, value[value.lastindex]):
                hidden_until = value.end()
                yield value.span(value.lastindex)


def _is_secret(name: str, value: str) -> bool:
    ending = _SECRET_NAME.search(name)
    if not ending or _NO_SECRET.fullmatch(value):
        return False
    return not (ending[0].startswith("token") and (_TEXT_TOKEN.search(name) or _NO_TOKEN.fullmatch(value)))
