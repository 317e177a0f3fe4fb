"""What SLURM, torchrun, pdsh, Docker, Kubernetes and Ray put before each line that they pass on."""

import re

_PREFIXES = (
    r"\d{4}-\d\d-\d\d[T ][\d:.,]++(?:Z|[+-]\d\d:?\d\d)?(?: std(?:out|err) [FP])?(?: |$)",  # Docker and Kubernetes
    r"\[[\w .,:/-]{1,120}+\](?! datetime: )(?:<std(?:out|err)>)?:? ?",  # torchrun, mpirun and kubectl
    r" {0,8}\d++:(?: |$)",  # srun
    # pdsh. A host has a digit, a dot or a dash, and so have a script and an exception, which are no prefixes.
    r"(?!slurmstepd|\S{0,200}\.(?:py|sh|[A-Z_]\w*):|E\w\d{4}:)"
    r"(?:localhost|[A-Za-z_]{0,60}+[\d.-][\w.-]{0,60}+):(?: |$)",
    r"\(\w++ pid=[^)]{0,80}+\) ",  # Ray
    r"[\w.-]{1,80}+ ++\|(?: |$)",  # Docker Compose
)
_PREFIX = re.compile(f"^(?:{'|'.join(_PREFIXES)}){{1,4}}")


def without_prefix(line: str) -> str:
    return _PREFIX.sub("", line, count=1)
