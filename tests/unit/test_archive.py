import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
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


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as made:
        for name, content in files.items():
            made.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("x.tar.gz", gzip.compress),
        ("x.TGZ", gzip.compress),
        ("x.tar.bz2", lambda tar: bz2.compress(tar[:999]) + bz2.compress(tar[999:])),
        ("x.tar.xz", lzma.compress),
        ("x.tar", bytes),
        ("x.zip", lambda _: zip_of(FILES)),
        ("windows.zip", lambda _: zip_of({n.replace("/", "\\"): c for n, c in FILES.items()})),
    ],
)
def test_the_usual_archives_unpack_whole_or_not_at_all(tmp_path, name, pack):
    path, packed, read = tmp_path / name, pack(tar_of(FILES)), []
    path.write_bytes(packed)
    archive.unpack(path, tmp_path / "out", read.append)
    assert {name: (tmp_path / "out" / name).read_bytes() for name in FILES} == FILES
    assert 0 < sum(read) <= len(packed)
    between_two_files = 512 + 300_032
    for kept in (
        1000,
        *((between_two_files, between_two_files + 200) if name == "x.tar" else [-5]),
    ):
        path.write_bytes(packed[:kept])
        with pytest.raises(InputError, match=r"is truncated.*fresh copy"):
            archive.unpack(path, tmp_path / "out", read.append)


def test_a_zip_may_not_leave_the_folder_and_another_kind_of_file_is_not_called_damaged(tmp_path):
    (tmp_path / "x.zip").write_bytes(zip_of({"../escaped": b"x"}))
    with pytest.raises(InputError, match="leaves its folder"):
        archive.unpack(tmp_path / "x.zip", tmp_path / "out", lambda _: None)
    (tmp_path / "x.7z").write_bytes(b"7z" * 99)
    with pytest.raises(InputError, match=r"Unpack it, and name the folder\.$"):
        archive.unpack(tmp_path / "x.7z", tmp_path / "out", lambda _: None)
