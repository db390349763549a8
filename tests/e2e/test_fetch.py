"""`rowhop snb fetch` against a mirror of the test's own, on loopback."""

import base64
import io
import json
import tarfile
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import zstandard

from tests.support.database import rowhop

GRAPH = "/snb-interactive-v1/social_network-sf0.1-CsvMergeForeign-StringDateFormatter.tar.zst"
STREAMS = "/snb-interactive-v1-updates/social_network-sf0.1-numpart-2.tar.zst"
PARAMETERS = "/snb-interactive-v1-parameters/substitution_parameters-sf0.1.tar.zst"
VALIDATION = "/interactive-v1/validation_params-interactive-v1.0.0-sf0.1-to-sf10.tar.zst"


def packed(files):
    raw = io.BytesIO()
    with tarfile.open(fileobj=raw, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return zstandard.compress(raw.getvalue())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, start = self.server, 0
        content = site.files.get(self.path)
        if site.login and self.headers["Authorization"] != site.login:
            return self.send_error(401)
        if content is None:
            return self.send_error(site.missing)
        tag = f'"{zlib.crc32(content)}"'
        if self.headers["Range"] and site.ranges and self.headers["If-Range"] == tag:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(content) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        site.starts.append((self.path, start))
        return self.wfile.write(content[start : site.breaks_at if self.path == GRAPH else None])

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def archives(synthetic):
    def below(pattern, top):
        found = (path for path in synthetic.glob(pattern) if path.is_file())
        return packed(
            {f"{top}/{Path(*p.relative_to(synthetic).parts[1:])}": p.read_bytes() for p in found}
        )

    return {
        GRAPH: below("social_network/*/*", "graph/graph"),
        STREAMS: below("social_network/updateStream*", "datagen-graphs/streams"),
        PARAMETERS: below("substitution_parameters/*", "parameters"),
        VALIDATION: packed(
            {f"v/validation_params-sf{s}.csv": s.encode() for s in ("0.1", "1", "10")}
        ),
    }


@pytest.fixture
def mirror(archives, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.files, site.starts, site.missing = dict(archives), [], 404
        site.breaks_at, site.ranges, site.login = None, True, None

        def fetch(out="out", status=0, login=""):
            url = f"http://{login}127.0.0.1:{site.server_port}"
            arguments = ["--scale", 0.1, "--mirror", url, "--out", tmp_path / out, "--json"]
            home = {"ROWHOP_HOME": tmp_path / "home", "no_proxy": "127.0.0.1"}
            return rowhop("snb", "fetch", *arguments, status=status, **home)

        site.fetch = fetch
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


def assert_whole(folder, synthetic):
    for path in synthetic.glob("s*/**/*.*"):
        assert (folder / path.relative_to(synthetic)).read_bytes() == path.read_bytes()


def test_the_four_archives_become_one_loadable_folder_and_are_cached(mirror, db, synthetic):
    got = json.loads(mirror.fetch().stdout)
    assert_whole(Path(got["folder"]), synthetic)
    assert Path(got["validation"]).read_text() == "0.1"
    source = db.json("snb", "load", got["folder"])["source"]
    assert source["updates"]
    assert source["parameters"]
    mirror.files.clear()
    assert_whole(Path(json.loads(mirror.fetch("again").stdout)["folder"]), synthetic)
    assert len(mirror.starts) == 4


@pytest.mark.parametrize("then", ["resumes", "ignores ranges", "has a new file"])
def test_a_broken_download_carries_on(mirror, synthetic, tmp_path, then):
    mirror.breaks_at = 50_000
    assert "carry on from byte 50,000" in mirror.fetch(status=2).stderr
    assert not (tmp_path / "out").exists()
    mirror.breaks_at, mirror.ranges, mirror.starts = None, then != "ignores ranges", []
    if then == "has a new file":
        mirror.files[GRAPH] = zstandard.compress(zstandard.decompress(mirror.files[GRAPH]), 1)
    mirror.fetch()
    assert mirror.starts[0] == (GRAPH, 50_000 if then == "resumes" else 0)
    assert_whole(tmp_path / "out", synthetic)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>Please log in</html>", "is truncated or is not a .tar.zst"),
        (packed({"../escape.csv": b"x"}), "a path that leaves its folder"),
        (packed({"initial_snapshot/dynamic/Person/part-0.csv": b"x"}), "Spark Datagen"),
        (None, "The server lacks the graph"),
    ],
    ids=range(4),
)
def test_a_bad_archive_is_refused_and_not_kept(mirror, archives, tmp_path, content, cause):
    mirror.files[GRAPH] = content
    assert cause in mirror.fetch(status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    mirror.files[GRAPH] = archives[GRAPH]
    mirror.fetch()


def test_a_login_is_sent_but_never_shown(mirror):
    mirror.login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    refused = mirror.fetch(status=2, login="me:hunter3@")
    assert "HTTP 401" in refused.stderr
    done = mirror.fetch(login="me:hunter2@")
    assert "hunter" not in refused.stderr + done.stderr + done.stdout


def test_a_refusal_names_both_causes_and_the_parameters_have_two_paths(mirror, synthetic, tmp_path):
    mirror.missing, parameters = 403, mirror.files.pop(PARAMETERS)
    assert "lacks the parameters, or refuses your network" in mirror.fetch(status=2).stderr
    mirror.files[PARAMETERS.replace("-v1-parameters/", "-v1/")] = parameters
    mirror.fetch()
    assert_whole(tmp_path / "out", synthetic)
