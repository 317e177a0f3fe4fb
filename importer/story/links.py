"""Addresses in MLflow's UI, relative to its root, so that they hold under any host name or prefix."""

# Without it, a fresh browser lands on a GenAI page that shows no runs.
_TRAINING_VIEW = "?workflowType=machine_learning"


def experiment_link(experiment_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs{_TRAINING_VIEW}"


def run_link(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}{_TRAINING_VIEW}"


def artifact_link(run_id: str, path: str) -> str:
    return f"get-artifact?path={path}&run_uuid={run_id}"
