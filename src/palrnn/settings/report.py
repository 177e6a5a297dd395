"""How much work goes into a report."""

from palrnn.settings.base import Settings
from palrnn.settings.curvature import CurvatureSettings
from palrnn.settings.dynamics import DynamicsSettings
from palrnn.settings.evidence import EvidenceSettings, ForecastSettings


class ReportSettings(Settings):
    """Smaller samples than the single commands take, so that a page is quick to make."""

    dynamics: DynamicsSettings = DynamicsSettings()
    evidence: EvidenceSettings = EvidenceSettings(windows=16)
    forecast: ForecastSettings = ForecastSettings()
    curvature: CurvatureSettings = CurvatureSettings(windows=4, paths=16)
