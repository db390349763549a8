"""The two standard workloads, and which of them a configuration amounts to."""

from dataclasses import replace

import numpy as np

from rowhop.config import properties
from rowhop.config.properties import Properties, Setting
from rowhop.suites.linkbench.settings import curves, workload
from rowhop.suites.linkbench.settings.models import RequestSpec
from rowhop.suites.linkbench.settings.workload import PROFILES
from rowhop_loader.linkbench.degrees import DegreeRule, Degrees
from rowhop_loader.linkbench.graph import GraphSpec

CUSTOM = "custom"
_COMPARED_NODES = 100_000


def settings(profile: str) -> dict[str, Setting]:
    return properties.read(curves.FOLDER / f"{profile}.properties")


def graph(profile: str) -> GraphSpec:
    return workload.graph(Properties(profile, settings(profile)), lambda _: None)


def requests(profile: str, *, write_uncorr: bool = False) -> RequestSpec:
    """With `write_uncorr`, writes have the skew that LinkBench's file describes but never had."""
    described = {
        "use_write_uncorr": "true",
        "write_uncorr_blend": "95",
        "write_uncorr_shape": "0.741",
    }
    extra = {key: Setting(value, profile) for key, value in described.items() if write_uncorr}
    return workload.requests(Properties(profile, settings(profile), extra))


def name_of_graph(spec: GraphSpec) -> str:
    """Size, seed and degree cap are reported beside the profile, and do not change it."""
    for name in PROFILES:
        standard = graph(name)
        free = {key: getattr(spec, key) for key in ("nodes", "start_id", "seed", "max_degree")}
        alike = replace(standard, degree=spec.degree, **free) == spec
        if alike and same_degrees(standard.degree, spec.degree):
            return name
    return CUSTOM


def name_of_requests(spec: RequestSpec) -> str:
    return next((name for name in PROFILES if requests(name) == spec), CUSTOM)


def same_degrees(one: DegreeRule, other: DegreeRule) -> bool:
    """True also for a full curve and the quantiles that were measured on it."""
    if not (one.curve and other.curve) or one.curve.maximum != other.curve.maximum:
        return one == other
    ids = np.arange(_COMPARED_NODES)
    first, second = (Degrees(rule, 0, _COMPARED_NODES).of(ids) for rule in (one, other))
    return bool((first == second).mean() > 0.99)
