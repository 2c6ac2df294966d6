"""The settings that choose a census's hosts and their tracers. The mock tests share them."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidatorFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_validator,
)

from hpcmdf.core.settings import KmPerSecond, Kpc, OneOrMany, Settings, SolarMasses
from hpcmdf.satellites import paper
from hpcmdf.satellites.hosts.catalogues.catalogue import Catalogue


class HostArrays:
    """Hosts given in Python as arrays. Stored settings hold only their size and checksum."""

    def __init__(self, hosts: Any) -> None:
        if getattr(hosts, "ndim", None) == 2:
            hosts = [hosts]
        self.arrays = [self._positions(host, number) for number, host in enumerate(hosts)]

    @staticmethod
    def _positions(host: Any, number: int) -> np.ndarray:
        positions = np.array(host.to_value("kpc") if hasattr(host, "unit") else host, np.float32)
        if positions.ndim != 2 or positions.shape[1] != 3:
            raise ValueError(
                f"host {number} has shape {positions.shape}; give each as an (n, 3) array of kpc"
            )
        if not np.isfinite(positions).all():
            row = np.flatnonzero(~np.isfinite(positions).all(axis=1))[0]
            raise ValueError(f"row {row} of host {number} is not finite; remove such rows")
        return positions

    def summary(self) -> dict[str, Any]:
        digest = hashlib.sha256()
        for positions in self.arrays:
            digest.update(np.ascontiguousarray(positions).data)
        tracers = sum(map(len, self.arrays))
        return {"arrays": len(self.arrays), "tracers": tracers, "sha256": digest.hexdigest()}


def _in_memory(hosts: Any) -> bool:
    if isinstance(hosts, list | tuple):
        return any(not isinstance(host, str | Path | Mapping | Settings) for host in hosts)
    return isinstance(hosts, HostArrays | np.ndarray)


class SyntheticHosts(Settings):
    """Isotropic hosts with an Einasto profile.

    The default is Newton et al.'s fit, which already allows for the subhaloes that their
    simulations lost and for those that a disc destroys.
    """

    hosts: int = Field(5, ge=1, le=10_000)
    """The number of hosts."""
    tracers: int = Field(3000, ge=10, le=10_000_000)
    """The number of tracers in each."""
    concentration: float = Field(paper.CONCENTRATION, ge=0.1, le=100)
    """The profile's c200, as in equation 5 of Newton et al."""
    alpha: float = Field(paper.ALPHA, ge=0.05, le=2)
    """The profile's shape parameter."""


class HostSettings(Settings):
    """The haloes whose subhaloes trace where satellites lie."""

    hosts: Annotated[tuple[Catalogue, ...], OneOrMany] = ()
    """Subhalo catalogues or, in Python, (n, 3) arrays of host-centred kpc. Synthetic if empty."""
    synthetic: SyntheticHosts = Field(default_factory=SyntheticHosts)
    """The hosts that are used when none is given."""
    halo_mass: Annotated[SolarMasses, Field(ge=1e10, le=1e14)] | None = 1e12
    """The Milky Way's M200, to which hosts are rescaled. null leaves catalogues as they are."""
    v_peak: KmPerSecond = Field(paper.V_PEAK, ge=0)
    """A catalogue's subhaloes are tracers if their peak circular velocity is at least this."""
    depletion: bool | None = None
    """Thin the tracers as a disc would (equation 13 of Newton et al.).

    By default this is done to every catalogue but their own tables with baryons, which are already
    thinned.
    """
    isotropic: bool = False
    """Keep each tracer's radius, and draw its direction anew in each realization."""
    fill_shell: bool = True
    """Where a host stops short of the outer radius, fill the rest from its fitted profile."""
    outer_radius: Kpc = Field(300, ge=20, le=3000)
    """Count satellites out to this distance from the Sun."""

    @model_validator(mode="before")
    @classmethod
    def _arrays_are_not_rescaled(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and _in_memory(values.get("hosts")):
            return {"halo_mass": None, **values}
        return values

    @field_validator("hosts", mode="wrap")
    @classmethod
    def _hosts(cls, value: Any, catalogues: ValidatorFunctionWrapHandler) -> Any:
        if _in_memory(value):
            return value if isinstance(value, HostArrays) else HostArrays(value)
        return catalogues(() if value == "synthetic" else value)

    @field_serializer("hosts", mode="wrap")
    def _summarise(self, hosts: Any, catalogues: SerializerFunctionWrapHandler) -> Any:
        return hosts.summary() if isinstance(hosts, HostArrays) else catalogues(hosts)

    @model_validator(mode="after")
    def _settings_suit_the_hosts(self) -> Self:
        if isinstance(self.hosts, HostArrays) and (
            self.halo_mass or self.depletion or self.v_peak != paper.V_PEAK
        ):
            raise ValueError(
                "arrays are used as they are; halo_mass, depletion and v_peak need hosts in a file"
            )
        if not self.hosts and (self.halo_mass is None or self.depletion is False):
            raise ValueError(
                "synthetic hosts need a halo_mass, and their profile is a depleted one"
            )
        if not self.hosts and self.v_peak != paper.V_PEAK:
            raise ValueError("synthetic hosts stand for v_peak >= 10 km/s; other cuts need `hosts`")
        return self
