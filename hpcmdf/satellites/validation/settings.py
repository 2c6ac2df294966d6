"""The settings of the mock tests. The defaults follow section 3.2.2 of Newton et al. (2018)."""

from typing import Self

from pydantic import Field, model_validator

from hpcmdf.satellites.realizations.settings import SharedSettings, Surveys


class ValidationSettings(SharedSettings):
    """Survey mock skies whose satellites are known, and score both estimators on them."""

    surveys: Surveys = Field(("sdss",), validate_default=True)
    """The surveys of each mock sky."""
    mocks: int = Field(500, ge=1, le=1_000_000)
    """How many skies."""
    pointings: int = Field(200, ge=5, le=10_000)
    """Realizations of each estimate for each of six observers; for Tollerud's, a tenth."""
    edge: float = Field(0.5, ge=0, le=1)
    """In the mocks, a sharp response fades out between (1 - edge) and (1 + edge) R_eff."""
    classical: int = Field(11, ge=1)
    """The true number of satellites that are as bright as `complete_to`."""
    total: float = Field(124, le=100_000)
    """The mean true number at M_V = 0. Between the two it is a power law in luminosity."""
    fit_sizes: bool = False
    """Estimate with sizes fitted to each mock's own satellites, in place of the true `sizes`."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.total <= self.classical or self.complete_to >= 0:
            raise ValueError("total must be above classical, and complete_to brighter than 0")
        return self
