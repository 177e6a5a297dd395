"""Matrix-aware diagnostics of a batch's calibrated models at the fine-tuning interval."""

from itertools import zip_longest

from palrnn.geometry.matrices import matrix_diagnostics
from palrnn.settings.curvature import MatrixSettings
from palrnn.stages.job import Job

_SPECTRA = {"itf": "spectrum_itf", "observed": "spectrum_observed", "generalized": "generalized"}


def run(job: Job, settings: MatrixSettings, tau: int) -> None:
    test = job.data.test
    for fitted in job.fitted(arm="calibrated", tau=tau):
        entry = job.for_model(
            job.computation("matrices", [matrix_diagnostics.__module__], settings, test),
            fitted,
            lambda model, seed: matrix_diagnostics(model, test, tau, settings, seed=seed),
        )
        result = dict(job.credit(fitted, entry)) if entry else {}
        spectra = [result.pop(field, []) for field in _SPECTRA.values()]
        job.add("matrices", fitted, result)
        for index, values in enumerate(zip_longest(*spectra), 1):
            job.add("spectra", fitted, {"index": index, **dict(zip(_SPECTRA, values, strict=True))})
    job.write_rows()
