"""Maps the keys of a workload file, of either generation, onto a graph and a request mix."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from rowhop.config.properties import Properties
from rowhop.suites.linkbench.settings import curves
from rowhop.suites.linkbench.settings.models import LinkAccess, Pattern, PatternName, RequestSpec
from rowhop_core.distributions import Distribution
from rowhop_loader.linkbench.degrees import Curve, DegreeRule
from rowhop_loader.linkbench.graph import GraphSpec
from rowhop_loader.linkbench.payloads import MAX_NODE_BYTES, PayloadSpec

Profile: TypeAlias = Literal["paper", "current"]
PROFILES: tuple[Profile, ...] = get_args(Profile)
MAX_NODES = 2**40
# In the order of LinkBench's final lines.
MIX_KEYS = {
    "ADD_NODE": "addnode",
    "UPDATE_NODE": "updatenode",
    "DELETE_NODE": "deletenode",
    "GET_NODE": "getnode",
    "ADD_LINK": "addlink",
    "DELETE_LINK": "deletelink",
    "UPDATE_LINK": "updatelink",
    "COUNT_LINK": "countlink",
    "MULTIGET_LINK": "getlink",
    "GET_LINKS_LIST": "getlinklist",
}
_PAYLOAD_KEYS = {
    "ADD_LINK": "link_add_datagen",
    "UPDATE_LINK": "link_up_datagen",
    "ADD_NODE": "node_add_datagen",
    "UPDATE_NODE": "node_up_datagen",
}
_NODE_ACCESS = {
    "GET_NODE": "node_read_",
    "UPDATE_NODE": "node_update_",
    "DELETE_NODE": "node_delete_",
}
_ACCESS = ["read_", "read_uncorr_", "write_", "write_uncorr_", *_NODE_ACCESS.values()]
_CLASSES = [f"{name}Distribution" for name in ("Uniform", "Zipf", "Geometric", "LogNormal")]
_PATTERNS = {name.upper(): name for name in get_args(PatternName)}
_PARAMETERS = ["config", "shape", "prob", "mean", "realdist"]
_WRITE_UNCORRELATED = [f"write_uncorr_{suffix}" for suffix in ("blend", "function", *_PARAMETERS)]

KEYS = {
    *"""data_file startid1 maxid1 link_type_count nlinks_func nlinks_default randomid2max
    link_datasize node_datasize id2gen_config getlinklist_history never_change median sigma
    read_uncorr_blend write_uncorr_blend link_multiget_dist link_multiget_dist_min
    link_multiget_dist_max generate_nodes load_random_seed max_degree use_write_uncorr""".split(),  # noqa: SIM905
    *MIX_KEYS.values(),
    *(f"{prefix}function" for prefix in _ACCESS),
    *(p + suffix for p in [*_ACCESS, "nlinks_", "link_multiget_dist_"] for suffix in _PARAMETERS),
    *(
        key + suffix
        for key in _PAYLOAD_KEYS.values()
        for suffix in ("", "_startbyte", "_endbyte", "_uniqueness", "_motif_length")
    ),
}


def is_of_2016(keys: Properties) -> bool:
    """`dbid` became `dbprefix` after the generation that had only the original rules."""
    return "dbid" in keys and "dbprefix" not in keys


def graph(keys: Properties, locate: Callable[[str], Path | None]) -> GraphSpec:
    """`locate` finds a file that the keys name, or gives None."""
    start_id = keys.integer("startid1", low=1, high=2**52)
    with_nodes = keys.flag("generate_nodes", default=True)
    link_payload = _payload(keys, "link_add_datagen")
    return GraphSpec(
        nodes=keys.integer("maxid1", low=start_id + 1, high=start_id + MAX_NODES) - start_id,
        start_id=start_id,
        link_types=keys.integer("link_type_count", 1, low=1, high=10_000),
        degree=_degree_rule(keys, locate),
        original_rules=keys.flag("never_change", default=is_of_2016(keys)),
        link_payload=link_payload,
        node_payload=_payload(keys, "node_add_datagen") if with_nodes else link_payload,
        seed=keys.integer("load_random_seed", 1, low=-(2**63)),
        max_degree=keys.integer("max_degree", 0) or None,
        random_id2_max=keys.integer("randomid2max", 0, high=2**31),
        generate_nodes=with_nodes,
    )


def requests(keys: Properties) -> RequestSpec:
    percents = {name: keys.number(key, 0, high=100) for name, key in MIX_KEYS.items()}
    if abs((total := sum(percents.values())) - 100) > 1e-5:
        others = ", ".join(list(MIX_KEYS.values())[:-1])
        raise keys.error("getlinklist", f"with {others}, it makes {total:.7g}%. Make that 100")
    mix = {name: percent / total for name, percent in percents.items() if percent}
    if keys.flag("use_write_uncorr", default=False):
        write_blend = "write_uncorr_"
    else:
        write_blend = "read_uncorr_"
        keys.warn(
            _WRITE_UNCORRELATED,
            "no effect, as in Java LinkBench, whose writes follow read_uncorr_*. "
            "use_write_uncorr=true applies them",
        )
    multiget = None
    if "link_multiget_dist" in keys:
        low = keys.integer("link_multiget_dist_min", low=1, high=99_999)
        high = keys.integer("link_multiget_dist_max", low=low + 1, high=100_000)
        name = keys.choice("link_multiget_dist", _CLASSES)
        multiget = _distribution(keys, name, "link_multiget_dist_"), low, high
    return RequestSpec(
        mix=mix,
        history_share=keys.number("getlinklist_history", 0, high=100) / 100,
        link_reads=_link_access(keys, "read_", "read_uncorr_"),
        link_writes=_link_access(keys, "write_", write_blend),
        node_access={n: _access(keys, prefix) for n, prefix in _NODE_ACCESS.items() if n in mix},
        multiget_ids=multiget,
        payloads={n: _payload(keys, key) for n, key in _PAYLOAD_KEYS.items() if n in mix},
        id2_by_client=bool(keys.integer("id2gen_config", 0, high=1)),
    )


def warn_of_idle_keys(keys: Properties) -> None:
    motifs = [f"{key}_motif_length" for key in _PAYLOAD_KEYS.values()]
    keys.warn(motifs, "no effect, as in Java LinkBench; the pool is always 512 bytes")


def _degree_rule(keys: Properties, locate: Callable[[str], Path | None]) -> DegreeRule:
    arithmetic = ["CONST", "RECIPROCAL", "MULTIPLES", "PERFECT_SQUARES", "EXPONENTIAL"]
    name = keys.choice("nlinks_func", ["real", "RealDistribution", *arithmetic, *_CLASSES[:2]])
    if name in ("real", "RealDistribution"):
        keys.choice("nlinks_realdist", ["links"], "links")
        keys.warn(
            ["nlinks_config", "nlinks_default", "nlinks_shape", "nlinks_mean"], "unused by real"
        )
        return DegreeRule("real", _curve(keys, locate))
    function: Any = name.lower().removesuffix("distribution")
    if name in _CLASSES:
        shape = _shape(keys, "nlinks_shape") if function == "zipf" else 0
        return DegreeRule(function, shape=shape, mean=keys.number("nlinks_mean", high=2**31))
    least = {"MULTIPLES": 1, "PERFECT_SQUARES": 1, "EXPONENTIAL": 2}.get(name)
    config = keys.integer("nlinks_config", low=least, high=2**31) if least else 0
    return DegreeRule(function, config=config, default=keys.integer("nlinks_default", high=2**31))


def _curve(keys: Properties, locate: Callable[[str], Path | None]) -> Curve:
    name = keys.text("data_file")
    if name in PROFILES:
        return curves.shipped(name)
    if path := locate(name):
        return curves.read(path)
    usual = {
        "Distribution_2011.dat": "paper",
        "Distribution.dat": "paper" if is_of_2016(keys) else "current",
    }
    if (profile := usual.get(Path(name).name)) and not Path(name).is_absolute():
        keys.warn(["data_file"], f"{name} was not found; using the {profile} profile's quantiles")
        return curves.shipped(profile)
    raise keys.error("data_file", f"{name} was not found. Correct the path, or set LINKBENCH_HOME")


def _payload(keys: Properties, key: str) -> PayloadSpec:
    motifs = keys.choice(key, ["MotifDataGenerator", "UniformDataGenerator"]).startswith("Motif")
    first = keys.integer(f"{key}_startbyte", high=254)
    return PayloadSpec(
        median_bytes=keys.number(f"{key[:4]}_datasize", high=MAX_NODE_BYTES),
        first_byte=first,
        last_byte=keys.integer(f"{key}_endbyte", low=first + 1, high=255),
        uniqueness=keys.number(f"{key}_uniqueness", high=1) if motifs else 1.0,
    )


def _link_access(keys: Properties, prefix: str, blend_prefix: str) -> LinkAccess:
    share = keys.number(f"{blend_prefix}blend", 0, high=100) / 100
    # LinkBench's own file gives write_uncorr_ a shape but no function.
    other = _access(keys, blend_prefix, keys.text(f"{prefix}function")) if share else None
    return LinkAccess(_access(keys, prefix), other, share)


def _access(keys: Properties, prefix: str, default: str | None = None) -> Distribution | Pattern:
    name = keys.choice(f"{prefix}function", [*_CLASSES, *_PATTERNS], default)
    if name in _CLASSES:
        return _distribution(keys, name, prefix)
    least = {"MULTIPLE": 1, "POWER": 2, "PERFECT_POWER": 1}.get(name)
    config = keys.integer(f"{prefix}config", low=least, high=2**31) if least else 0
    return Pattern(_PATTERNS[name], config)


def _distribution(keys: Properties, name: str, prefix: str) -> Distribution:
    keys.warn([f"{prefix}mean"], "no effect on which values are drawn")
    if name == "ZipfDistribution":
        return Distribution("zipf", (_shape(keys, f"{prefix}shape"),))
    if name == "GeometricDistribution":
        return Distribution("geometric", (keys.number(f"{prefix}prob", low=1e-12, high=0.999999),))
    if name == "LogNormalDistribution":
        return Distribution("lognormal", (keys.number("median"), keys.number("sigma", high=20)))
    return Distribution("uniform")


def _shape(keys: Properties, key: str) -> float:
    shape = keys.number(key, high=10)
    if shape == 1:
        raise keys.error(
            key, "LinkBench's Zipf formula breaks down at exactly 1. Use 0.999 or 1.001"
        )
    return shape
