"""Writes a pair of properties files with the keys and values that Java LinkBench ships."""

import re

from rowhop.suites.linkbench.settings import profiles
from tests.support.graph import write_lines

PACKAGE = "com.facebook.LinkBench"
SETTINGS = f"""workload_file=config/FBWorkload.properties linkstore={PACKAGE}.LinkStorePgsql
    nodestore={PACKAGE}.LinkStorePgsql host=/nowhere user=rowhop password=s3cret port=5432
    linktable=linktable counttable=counttable nodetable=nodetable debuglevel=INFO progressfreq=300
    displayfreq=1800 load_progress_interval=50000 req_progress_interval=10000 maxsamples=10000
    loaders=4 generate_nodes=true loader_chunk_size=2048 requesters=8 requests=500000 requestrate=0
    maxtime=100000 warmup_time=0 max_failed_requests=100"""
IDLE = """data_file=config/Distribution.dat id2gen_config=0 link_add_datagen_motif_length=128
    write_uncorr_blend=95 write_uncorr_shape=0.741 write_uncorr_config=1"""


def write_java_files(folder, *, of_2016=False, extra=""):
    workload = []
    for key, setting in profiles.settings("paper" if of_2016 else "current").items():
        value = re.sub(r"\w+Distribution", rf"{PACKAGE}.distributions.\g<0>", setting.value)
        value = re.sub(r"\w+Generator", rf"{PACKAGE}.generators.\g<0>", value)
        if key not in ("never_change", "data_file"):
            workload.append(f"{key} = {value}")
    write_lines(folder / "config" / "FBWorkload.properties", workload + IDLE.split())
    schema = ["dbid=linkdb"] if of_2016 else ["dbprefix=linkdb", "dbcount=1", "dbload="]
    return write_lines(folder / "config" / "Pgsql.properties", [*SETTINGS.split(), *schema, extra])
