import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from importer.redaction import MASK, redact, redact_params

HEX = "0123456789abcdef" * 2 + "01234567"
RANDOM = "Zq8vLk2Pw9Xr"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("export HF_TOKEN=", "hunter2", ""),
        ("train.py --hub_token ", "hunter2", " --lr 1"),
        ("train.py --api-key=", "hunter2", " --lr 1"),
        ("['train.py', '--wandb_key', '", "hunter2", "']"),
        ('{"password": "', "two words", '", "lr": 1}'),
        ("Namespace(hub_token='", "hunter2", "', lr=1)"),
        ("  wandb_api_key ................ ", "hunter2", ""),
        ("AWS_SECRET_ACCESS_KEY: ", "a/b+c", ""),
        ("Authorization: Bearer ", "abc.def", ""),
        ("postgresql://", "ada:p@ss", "@db:5432/mlflow"),
        ("https://bucket.example.org/a?X-Amz-Signature=", "abc123", "&x=1"),
        ('os.environ["HF_TOKEN"] = "', "hunter2", '"'),
        ('api_key: str = "', "hunter2", '"'),
        ("--password \\\n    ", "hunter2", " \\"),
        ("hub_token:\n  value: ", "hunter2", ""),
        ("\x1b[33mtoken\x1b[0m=\x1b[32m", "hunter2", ""),
        ('"credentials": ', '{"user": "ada", "pin": "1234"}', ', "lr": 1'),
        ("api_keys=", "['a', 'b']", ", lr=1"),
        ("curl -sS -u ada:", "hunter2", " https://example.org"),
        ("mysql -u ada -p", "hunter2", " runs"),
        ('    login("', "hunter2", '")'),
        ("git clone https://", "t0ken", "@example.org/a.git"),
        ("using r8_", "a1" * 18, ""),
        ("KAGGLE_KEY=", HEX, ""),
        ("HF_TOKEN_WRITE=", RANDOM, ",LANG=C"),
        ("os.environ.setdefault('WANDB_API_KEY', '", HEX, "')"),
        ("│ hub_token │ ", RANDOM, " │"),
        ("machine api.wandb.ai login user password ", HEX, ""),
        ("Incorrect API key provided: ", RANDOM, ""),
        ("wandb login --relogin ", HEX, ""),
        ("logged in with ", "hf_" + "a1" * 17, "."),
        ("", "ghp_" + "a1" * 18, ""),
        ("key ", "AKIA" + "A1" * 8, " was used"),
        ("-----BEGIN RSA PRIVATE KEY-----", "\nMIIE\nabcd\n", "-----END RSA PRIVATE KEY-----"),
    ],
)
def test_only_the_secret_is_hidden(before, secret, after):
    assert redact(before + secret + after) == before + MASK + after


@pytest.mark.parametrize(
    "text",
    [
        "eos_token_id=2, pad_token='<pad>', bos_token: <s>",
        "num_tokens=512 --max_new_tokens 64 use_cls_token=True",
        "hub_token=<HUB_TOKEN>, push_to_hub_token=None",
        f"commit {HEX}",
        "git@github.com:a/b.git ssh://git@host/a http://localhost:5000/a@b",
        f"metric_key=eval_rouge1_fmeasure,commit={HEX} data_key: imagenet1k2012train",
        "PWD=/scratch/aB3xZ9kQ2mP7 SSH_AUTH_SOCK=/tmp/ssh-aB3xZ9kQ2mP7/agent",
        "| token | count | ms/token: 12.5ms total_token: 1234567890",
        "Pass `add_to_git_credential=True` in this function",
        "tokenizer_name: gpt2, time per token: 0.03",
    ],
)
def test_what_is_no_secret_is_spared(text):
    assert redact(text) == text


def test_a_secret_named_param_loses_its_whole_value():
    params = {"db_password": "a b, c", "eos_token_id": "2", "num_tokens": "9", "use_cls_token": "True", "sha": HEX}

    assert redact_params(params) == params | {"db_password": MASK}


@pytest.mark.parametrize("key", ["secrets.hub", "credentials/user", "wandb.key", "token.value", "api_keys"])
def test_a_param_that_was_nested_in_a_secret_is_one(key):
    assert redact_params({key: "hunter2"}) == {key: MASK}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["token", "--password", "=", ": ", " ", '"', "'", "x", "://", "@", "a:b", ",", "\n"])))
def test_redacting_twice_is_redacting_once(pieces):
    once = redact("".join(pieces))

    assert redact(once) == once
