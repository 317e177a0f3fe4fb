"""What a name alone tells. Names only rule files out: whether a file is a source is for its content to say."""

import re
from enum import Enum
from functools import lru_cache


class Kind(Enum):
    CANDIDATE = "could be a source"
    CONTAINER = "a tar or zip"
    DATA = "weights or data"
    CODE = "code or documents"


_COMPRESSION = frozenset({"gz", "bz2", "xz", "zst", "zstd"})
_EXTENSIONS = {
    Kind.CONTAINER: "tar tgz tbz tbz2 txz tzst zip",
    Kind.DATA: """
        pt pth bin ckpt safetensors distcp gguf ggml onnx h5 hdf5 keras pb tflite msgpack nemo pdparams engine
        pkl pickle joblib npy npz mat model tiktoken spm index idx faiss
        arrow parquet feather orc avro tfrecord tfrecords mds rec lmdb mdb nc fits
        db db-wal db-shm db-journal sqlite sqlite3 sqlite-wal sqlite-shm sqlite-journal
        jpg jpeg png gif bmp tif tiff webp ico exr dcm nii ply obj pcd
        wav flac mp3 ogg opus m4a sph mp4 avi mov mkv webm 7z rar iso img sif sqsh
    """,
    Kind.CODE: """
        py pyc pyi pyx pyd ipynb sh bash sbatch c cc cpp cu cuh h hpp so a dll dylib exe whl egg jar class
        js ts css map ttf woff woff2 jinja patch diff swp lock
        md rst tex html htm xml svg pdf doc docx ppt pptx xls xlsx
    """,
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}

# Whole names that say more than their extensions. Every checkpoint has its own copy of a tokenizer's megabytes.
_NAMES = {"training_args.bin": Kind.CANDIDATE} | dict.fromkeys(
    """
    tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json vocab.txt merges.txt
    normalizer.json model.safetensors.index.json pytorch_model.bin.index.json .metadata .ds_store
    """.split(),  # noqa: SIM905
    Kind.DATA,
)

_FOLDERS = {
    "version control": ".git .hg .svn .dvc",
    "an environment": ".venv site-packages dist-packages node_modules .conda .tox .nox .eggs .vscode-server",
    "a cache": "__pycache__ .cache .ipynb_checkpoints .mypy_cache .ruff_cache .pytest_cache .triton .nv",
    "the file system's own": "lost+found .snapshot .snapshots .zfs .Trash .Trashes $RECYCLE.BIN __MACOSX",
}
_CLUTTER = {name: what for what, names in _FOLDERS.items() for name in names.split()}
_HUB_DOWNLOADS = ("models--", "datasets--")  # Other people's trainings, in the Hugging Face cache.

CACHE_MARKER = "CACHEDIR.TAG"
CLUTTER_MARKERS = {"pyvenv.cfg": "an environment", "conda-meta": "an environment", CACHE_MARKER: "a cache"}
"""What a folder is, by the name of something that it holds."""

# Attached logs lie among a run's artifacts, and would come back as sources.
_STORE = re.compile(r"/(?:mlruns|mlartifacts|[0-9a-f]{32}/artifacts)$")
_CHECKPOINT = re.compile(r"(.*/(?:checkpoint-(\d{1,18})|iter_(\d{7,18})))(?:/|$)", re.ASCII | re.DOTALL)


@lru_cache(maxsize=1024)  # Checkpoints repeat their names.
def kind_of(name: str) -> Kind:
    name = name.lower()
    stem, dot, extension = name.rpartition(".")
    if extension in _COMPRESSION:
        name = stem
        stem, dot, extension = name.rpartition(".")
    if name in _NAMES:
        return _NAMES[name]
    if not dot or ".tfevents." in name:  # An event file ends in its host's name, which can be anything.
        return Kind.CANDIDATE
    if extension.startswith("data-") or name.startswith("._"):  # TensorFlow's shards; macOS's resource forks.
        return Kind.DATA
    return _KINDS.get(extension, Kind.CANDIDATE)


def clutter(name: str) -> str | None:
    """What a folder is, if its name shows that it holds no training."""
    return "a cache" if name.startswith(_HUB_DOWNLOADS) else _CLUTTER.get(name)


def is_store(folder: str) -> bool:
    return bool(_STORE.search(folder))


def checkpoint_around(folder: str) -> tuple[str, int] | None:
    """The path and step of the innermost checkpoint folder that is or holds this one."""
    found = _CHECKPOINT.match(folder)
    return (found[1], int(found[2] or found[3])) if found else None
