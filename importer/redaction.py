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
    "URL with a token for a user": r"://(?:(?<=http://)|(?<=https://)|(?=[^\s/:@]{16}))([^\s/:@]{1,1024})@",
    "signed URL": r"(?:\?|&)(?:sig|Signature|X-Amz-Signature|X-Goog-Signature|key)=([^\s&\"']+)",
    "URL with a password, encoded": r"%3A%2F%2F(\w{0,256}%3A(?:(?!%2F)\S){1,256}?)%40",
    "curl login": r"curl [^\n]{0,200}?(?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:(?!\$)([^\s\"']+)",
    "sshpass": r"sshpass -p ?(?!\$)(\S+)",
    "MySQL login": r"mysql(?:dump)? (?:[^\n]{0,200}? )?-p(?!\$)(\S+)",
    "login call": r"login\((?:key=)?\\?[\"']([^\s\"'\\]{1,512})\\?[\"']\)",
    "docker login": r"docker login (?:[^\n]{0,200}? )?-p (?!\$)(\S+)",
    "bearer token": r"earer (?<=[Bb]earer )([\w.~+/=-]{16,})",
    "Hugging Face": r"hf_(?<![A-Za-z0-9]hf_)[A-Za-z0-9]{30,}",
    "Hugging Face organisation": r"api_org_[A-Za-z0-9]{30,}",
    "Weights & Biases": r"wandb_v1_\w{20,}",
    # Its older keys look like commit hashes, so only their place gives them away.
    "Weights & Biases login": r"wandb[ .]login\W{1,4}(?:(?:\w{1,12}|-{1,2}\w{1,12})\W{1,4}){0,3}?([\w-]{40,})",
    "Weights & Biases server": r"local-[0-9a-f]{40}",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "GitHub, fine-grained": r"github_pat_\w{30,}",
    "GitLab": r"glpat-[\w-]{20,}",
    "OpenAI and Anthropic": r"sk-(?<![A-Za-z0-9]sk-)(?:(?:proj|ant|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "Groq": r"gsk_[A-Za-z0-9]{40,}",
    "NVIDIA": r"nvapi-[\w-]{40,}",
    "xAI": r"xai-[A-Za-z0-9]{40,}",
    "Replicate, Kaggle, npm, RunPod, Together, DigitalOcean, LangSmith and Stripe": (
        r"_(?=[A-Za-z0-9]{24})(?:(?<=r8_)|(?<=KGAT_)|(?<=npm_|rpa_)|(?<=tgp_v1_|dop_v1_|k_live_)|(?<=lsv2_pt_))([\w-]+)"
    ),
    "Perplexity": r"pplx-[A-Za-z0-9]{40,}",
    "ModelScope": r"ms-(?<![A-Za-z0-9]ms-)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "SendGrid": r"SG\.[\w-]{22}\.[\w-]{43}",
    "Docker Hub": r"dckr_pat_[\w-]{20,}",
    "AWS": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "Google": r"AIza[\w-]{35}",
    "Google OAuth": r"ya29\.[\w-]{20,}",
    "Slack": r"xox[abeoprs]-[\w-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/([\w/]{20,})",
    "Discord webhook": r"/api/webhooks/([\w/-]{20,})",
    "Lark webhook": r"/bot/v2/hook/([\w-]{20,})",
    "Telegram bot": r"/bot(\d{6,}:[\w-]{30,})",
    "Databricks": r"dapi[0-9a-f]{32}",
    "PyPI": r"pypi-AgE[\w-]{30,}",
    "JSON web token": r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
_SHAPE_PATTERNS = tuple(re.compile(shape, re.ASCII) for shape in _SHAPES.values())

# A name that ends in one of these words is a secret's. Some need another word before them.
_KEY_OWNERS = "api|access|secret|private|account|auth|app|licen[sc]e|encryption|signing|master|wandb|openai|hf|comet"
_SECRET_ENDING = re.compile(
    r"(?:token|(?:auth|access|api)_?tokens|passwords?|passwd|passphrase|_pwd|secrets?|credentials?|cookie"
    rf"|authorization|webhook|(?:db|pg|sql|smtp|mail|user|admin|redis|proxy)_?pass|(?:{_KEY_OWNERS})_?keys?)"
    r"(?:_?(?:id(?<!token_id)(?<!tokenid)|url|value|\d{1,2}))?$"
)
_SECRET_SECTION = re.compile(r"(?:secrets?|credentials?|passwords?|api_?keys?)[./]")
# With one of these words anywhere in its name, a value is a secret if it looks random: `KAGGLE_KEY`, `HF_TOKEN_WRITE`.
_WORDS = ("token", "key", "pass", "pwd", "secret", "credential", "auth", "cookie", "webhook", "jwt", "_pat")
_WORD_END = r"(?:word|wd|phrase|orization)?s?(?:id|url|value)?(?![a-z])"
_SUSPECT = re.compile(f"(?:{'|'.join(_WORDS)}){_WORD_END}")

# In machine learning, a token is mostly a piece of text.
_TEXT_TOKEN = re.compile(
    r"(?<![a-z])(?:[be]o[sdtmi]|pad|padding|unk|sep|cls|class|mask|start|end|stop|special|image|img|video|audio|vision"
    r"|blank|delimiter|prefix|suffix|middle|placeholder|first|last|next|new|per|by|num|total|latent|unexpected|invalid"
    r"|unknown)_?token[\d_]*$"
)
_NO_SECRET = re.compile(rf"(?i)|none|null|true|false|\*+|<[^<>]*>|\$\{{?\w+\}}?|\[\]|\{{\}}|{re.escape(MASK)}")
_NO_TOKEN = re.compile(r"-?(?:\d{1,7}|\d+\.\d+(?:e[+-]?\d+)?)(?:m?s)?|\[(?:[A-Z]+|[\d, ]+)\]")

# What joins a name to its value.
_COLOUR = r"(?:\x1b\[[\d;]{0,20}m){0,4}"
_JOINTS = (
    # `a=b`, `"a": "b"`, `env["a"] = "b"`, `a: str = "b"`, and Megatron's `a ..... b`
    rf"(?P<firm>(?:\\?[\"']\]?)?{_COLOUR}[ \t]{{0,80}}"
    rf"(?:: ?str ?=|:\n +value:|=>|[:=]|\.{{3,200}})[ \t]{{0,80}}{_COLOUR})",
    # For flags: `--a b` and `'--a', 'b'`. For any name, these and the next give away only a value that looks random.
    r"(?: is| provided:)?(?P<flag>[ \t]{1,80}+(?:\\\n[ \t]{0,80}+)?(?![-|│])|[\"'], ?(?=[\"'][^-]))",
    r"[ \t]{0,80}[|│,>][ \t]{0,80}",
)
_ASSIGNMENTS = {
    word: re.compile(rf"(?P<name>{word}{_WORD_END}[\w-]{{0,40}}+)(?:{'|'.join(_JOINTS)})") for word in _WORDS
}
_FLAG = re.compile(r"(?<![\w-])--?[\w.-]+$")
_VALUE = re.compile(
    r"""\\"([^\n"]*?)\\"|"((?:\\.|[^\n"\\])*)"|'([^\n']*)'|(\[[^\n[\]]*\]|\{[^\n{}]*\}|\([^\n()]*\))"""
    rf"|(?i:(?:bearer|basic|token) )?[\"']?({re.escape(MASK)}|\S*[^\s,;)}}\]\"'`])"
)
_KEY_LIKE_VALUE = re.compile(r"(\[[^\n[\]]{12,512}\]|\([^\n()]{12,512}\))|\\?[\"']?([\w+/.:~-]{12,2048}=*)", re.ASCII)
_SEPARATOR = re.compile(r"[ ./-]")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
_HEX_KEY = re.compile(r"[0-9a-f]{32,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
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
    name = key.strip()[-_LONGEST_NAME:].lower()
    if _names_secret(name) or _SECRET_SECTION.search(name):
        is_secret = _may_be_secret(name, value)
    else:
        is_secret = bool(_SUSPECT.search(name)) and _looks_random(value)
    return redact(key), MASK if is_secret else redact(value)


def _shaped_secrets(text: str) -> Iterator[tuple[int, int]]:
    for pattern in _SHAPE_PATTERNS:
        if pattern.search(text):  # Nearly all text is short and clean, and this is the cheapest way to see it.
            yield from (found.span(pattern.groups) for found in pattern.finditer(text))


def _named_secrets(text: str) -> Iterator[tuple[int, int]]:
    lowered = text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")  # This keeps every offset.
    for pattern in [pattern for word, pattern in _ASSIGNMENTS.items() if word in lowered]:
        hidden_until = 0
        for found in pattern.finditer(lowered):
            if found.start() >= hidden_until and (span := _secret_after(found, text, lowered)):
                hidden_until = span[1]
                yield span


def _secret_after(assignment: re.Match[str], text: str, lowered: str) -> tuple[int, int] | None:
    name = lowered[max(0, assignment.end("name") - _LONGEST_NAME) : assignment.end("name")]
    start = assignment.end()
    if (assignment["firm"] or (assignment["flag"] and _FLAG.search(name))) and _names_secret(name):
        value = _VALUE.match(text, start, start + _LONGEST_VALUE)
        if value and value.lastindex and _may_be_secret(name, value[value.lastindex]):
            return value.span(value.lastindex)
    elif (value := _KEY_LIKE_VALUE.match(text, start)) and value.lastindex and _looks_random(value[value.lastindex]):
        return value.span(value.lastindex)
    return None


def _names_secret(name: str) -> bool:
    """The name is in lower case, and may come with the text before it."""
    name = _SEPARATOR.sub("_", name)
    return bool(_SECRET_ENDING.search(name)) and not _TEXT_TOKEN.search(name)


def _may_be_secret(name: str, value: str) -> bool:
    return not _NO_SECRET.fullmatch(value) and not (name.endswith("token") and _NO_TOKEN.fullmatch(value))


def _looks_random(value: str) -> bool:
    """Unlike words, a generated key changes between digits, capitals and small letters every few characters."""
    words = [] if value.startswith(("/", "./", "~")) else _LONG_WORD.findall(value)
    return any(_HEX_KEY.fullmatch(word) or len(word) < 3.2 * len(_SYLLABLE.findall(word)) for word in words)
