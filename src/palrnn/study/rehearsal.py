"""What a dry run can find out beyond the config: whether the recordings can be used."""

from pathlib import Path

from palrnn.settings.evidence_fit import MAX_STATES
from palrnn.study.dataset import recorded
from palrnn.study.plan import Plan
from palrnn.support.errors import InputError


def unusable_recordings(plan: Plan) -> list[str]:
    """A line for each that has no result yet and would fail. If all would, that is an error."""
    lines = []
    for name, recording in plan.recordings.items():
        files = map(Path, recording.files)
        if Path(plan.outcome(name)).exists() or not all(map(Path.exists, files)):
            continue
        try:
            recorded(recording, plan.study.training.latent if plan.study.grid else MAX_STATES)
        except InputError as error:
            lines.append(f"The recording {name} cannot be fitted: {error}")
    if len(lines) == len(plan.recordings):
        raise InputError("\n".join(lines))
    return lines
