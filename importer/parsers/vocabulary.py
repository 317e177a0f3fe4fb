"""What the names of keys and columns tell. This is what keeps data sets and predictions from becoming runs."""

import re
from functools import lru_cache


def _names(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# All in `plain` spelling. Where a table has several counters, the first of these that moves is its step.
STEPS = _names("""
    globalstepmaxsteps globalstep trainglobalstep trainerglobalstep currentsteps numupdates globaliter globaliteration
    step stepnum trainstep trainingstep optimizerstep iteration iter iternum itr trainingiteration update
    timetotaltimesteps totaltimesteps timesteps timestep steps iterations iters updates batch batchidx
""")
EPOCHS = _names("epoch trainepoch currentepoch epochnum epochno epochidx epochs episode round")
COUNTERS = frozenset(STEPS + EPOCHS)
TIMES = _names("timestamp walltime datetime createdat date time")
PHASES = _names("mode split phase stage subset set")
RUNS = _names("run runid runname trial trialid experiment fold seed model")
METRIC_NAMES = _names("metric metricname tag key name")
METRIC_VALUES = _names("value metricvalue")
ROW_IDS = _names("id idx sample example")

_SAMPLE_FIELDS = frozenset(
    _names("""
    prompt completion response instruction question answer sentence text messages conversations input output
    label labels target prediction predictions pred preds logits ytrue ypred truelabel predictedlabel groundtruth
    predicted actual sampleid sampleidx exampleid imageid userid image filename observation action
    thought tool team player price accx
    """)
)
_METRIC_WORDS = frozenset(
    _names("""
    acc accuracy lr ppl perplexity nll bpb bpc elbo kl entropy grad gradnorm reward rewards rew return returns
    mse mae rmse mape auc auroc f1 recall ap50 map50 top1 top5 acc1 acc5 iou miou dice psnr ssim lpips bleu rouge
    wer cer ndcg mrr
    """)
)
_EVERYDAY_METRIC_WORDS = frozenset(
    _names("err error score cost objective precision map ap r2 fid train training val valid validation eval test")
)
_SETTING_WORDS = frozenset(_names("weight weights coef coefs coeffs lambda lambdas scales factors ratios mask layers"))
_EVALUATION_WORDS = frozenset(_names("val valid validation eval evaluation test dev predict best"))
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*")


@lru_cache(4096)
def plain(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


def _words(key: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(key)} | set(re.split(r"[\W_]+", key.lower()))


def is_loss(key: str) -> bool:
    return any(word.endswith(("loss", "losses")) and not word.startswith("gloss") for word in _words(key)) or (
        re.match(r"loss[a-z]?\d*$", key.lower()) is not None
    )


def is_metric(key: str) -> bool:
    """Whether a key is one that trainings log, and other tables seldom have."""
    return is_loss(key) or not _METRIC_WORDS.isdisjoint(_words(key)) or "learningrate" in plain(key)


def could_be_metric(key: str) -> bool:
    """Whether a key is one that trainings log, though scoreboards and ledgers have it too."""
    return is_metric(key) or not _EVERYDAY_METRIC_WORDS.isdisjoint(_words(key))


def is_setting(key: str) -> bool:
    """`loss_weights` is a list of numbers, and no curve."""
    return not _SETTING_WORDS.isdisjoint(_words(key))


def is_evaluation(key: str) -> bool:
    return not _EVALUATION_WORDS.isdisjoint(_words(key))


def names_a_sample(key: str) -> bool:
    return plain(key) in _SAMPLE_FIELDS
