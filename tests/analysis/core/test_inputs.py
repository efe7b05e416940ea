import zipfile

import pytest

from analysis.core import inputs
from analysis.core.errors import InputError
from analysis.core.inputs import gather_inputs


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def written(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return [folder / name for name in names]


def test_folders_and_zips_give_their_files_in_natural_order_without_clutter(tmp_path):
    written(tmp_path, "run/10.png", "run/2.png", "run/Thumbs.db", "run/.DS_Store")
    archive = zipped(tmp_path / "Day é.ZIP", {"b/1.png": "x", "__MACOSX/b/._1.png": "y"})
    files = gather_inputs([tmp_path / "run", archive], tmp_path)
    assert [(file.name, file.path.read_text()) for file in files] == [
        ("Day é/b/1.png", "x"), ("run/2.png", "run/2.png"), ("run/10.png", "run/10.png"),
    ]  # fmt: skip


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = written(tmp_path, "a/v.mp4", "b/v.mp4")
    assert [file.name for file in gather_inputs([*paths, paths[0]], tmp_path)] == ["a/v.mp4", "b/v.mp4"]


def test_dicom_files_lose_their_paths(tmp_path):
    archive = zipped(tmp_path / "DOE.zip", {"DOE/IM1": bytes(128) + b"DICM"})
    assert [file.name for file in gather_inputs([archive], tmp_path)] == ["folder-1/dicom-1.dcm"]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"../out.txt": "x"}, "not a plain path"),
        ({"a": "0" * 10**6}, "too much"),
        ({}, "no files"),
        ({"a.mp4": ""}, "empty"),
    ],
)
def test_a_bad_zip_is_refused_before_it_does_harm(tmp_path, monkeypatch, members, words):
    monkeypatch.setattr(inputs, "RATIO_COUNTS_FROM_BYTES", 1000)
    (tmp_path / "scratch").mkdir()
    with pytest.raises(InputError, match=words):
        gather_inputs([zipped(tmp_path / "a.zip", members)], tmp_path / "scratch")
    assert not list(tmp_path.rglob("out.txt"))


def test_a_zip_that_was_cut_off_is_named(tmp_path):
    archive = zipped(tmp_path / "a.zip", {"a": "text"})
    archive.write_bytes(archive.read_bytes()[:40])
    with pytest.raises(InputError, match=r"a\.zip: The zip is damaged"):
        gather_inputs([archive], tmp_path)


def test_empty_markers_in_a_dicom_export_are_passed_over_and_an_empty_image_is_not(tmp_path):
    export = {"DOE/IM1": bytes(128) + b"DICM", "DOE/LOCKFILE": ""}
    assert len(gather_inputs([zipped(tmp_path / "a.zip", export)], tmp_path)) == 1
    (tmp_path / "more").mkdir()
    with pytest.raises(InputError, match=r"^A DICOM file: The file is empty"):
        gather_inputs([zipped(tmp_path / "b.zip", export | {"DOE/2.dcm": ""})], tmp_path / "more")
