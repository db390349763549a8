import io
import tarfile
from random import Random

import pytest
import zstandard

from rowhop_core.errors import InputError
from rowhop_loader import archive

FILES = {"set/a.csv": Random(1).randbytes(300_000), "set/deep/b.csv": b"b\n"}


def tar_of(files, kind=tarfile.REGTYPE):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.type = len(content), kind
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def unpack(tmp_path, content):
    (tmp_path / "x.tar.zst").write_bytes(content)
    archive.unpack(tmp_path / "x.tar.zst", tmp_path / "out", lambda _: None)


def test_an_archive_of_several_frames_unpacks_whole(tmp_path):
    tar = tar_of(FILES)
    unpack(tmp_path, zstandard.compress(tar[:1000]) + zstandard.compress(tar[1000:]))
    assert {name: (tmp_path / "out" / name).read_bytes() for name in FILES} == FILES


@pytest.mark.parametrize("kept", [0, 10, 200_000, -1])
def test_a_cut_anywhere_is_noticed(tmp_path, kept):
    packed = zstandard.ZstdCompressor(write_checksum=True).compress(tar_of(FILES))
    with pytest.raises(InputError, match=r"x\.tar\.zst is truncated"):
        unpack(tmp_path, packed[:kept])


def test_a_path_that_leaves_the_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="leaves its folder"):
        unpack(tmp_path, zstandard.compress(tar_of({"../escaped": b"x"})))
    assert not (tmp_path / "escaped").exists()


def test_a_link_is_refused(tmp_path):
    with pytest.raises(InputError, match="is a link"):
        unpack(tmp_path, zstandard.compress(tar_of({"link": b""}, tarfile.SYMTYPE)))
