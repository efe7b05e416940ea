import gc
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile

import coverslip
from coverslip.files import as_files, as_values


def test_it_works_beside_the_users_own_analysis_module_and_imports_nothing_heavy(tmp_path, tracks):
    (tmp_path / "t.csv").write_text(tracks(1))
    (tmp_path / "analysis.py").write_text("MINE = True")
    script = """if True:
        import sys, coverslip
        assert not {"numpy", "polars", "pydantic", "requests", "rich", "analysis"} & set(sys.modules)
        import analysis
        result = coverslip.analyze("motility", "t.csv", out="out", fps=30, um_per_px=1)
        print(analysis.MINE, result.summary["total_motility"].value, coverslip.load("out").findings.height)
    """
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "True 100.0 4\n", done.stderr


def test_a_data_frame_gives_a_result_that_displays_and_cleans_up_after_itself():
    frame = pd.DataFrame({"track": 1, "frame": range(45), "x": np.arange(45.0), "y": 5.0}).set_index("frame")
    result = coverslip.analyze("motility", {"<b>a": frame}, fps=np.float32(30), um_per_px=0.5)
    assert (result.summary["vsl"].value, result.summary["vsl"].unit) == (pytest.approx(15), "µm/s")
    assert result.table("cells").height == result.findings.height == 1
    assert all(warning.code and warning.message for warning in result.warnings) and result.warnings
    assert "15.0 µm/s" in result._repr_html_() and "<b>" not in result._repr_html_()
    with pytest.raises(coverslip.InputError, match=r"Choose from: .*cells"):
        result.table("nuclei")
    folder = result.folder
    del result
    gc.collect()
    assert not folder.exists()


@pytest.mark.parametrize(
    ("inputs", "code"), [(["missing.mp4"], "bad_input"), ([], "empty_file"), ([np.arange(3)], "bad_input")]
)
def test_refused_input_raises_and_writes_nothing(tmp_path, inputs, code):
    with pytest.raises(coverslip.InputError) as refusal:
        coverslip.analyze("motility", *inputs, out=tmp_path / "out")
    assert refusal.value.code == code and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("array", "shape", "dtype", "top"),
    [
        (np.ones((20, 30, 3)), (20, 30, 3), "uint8", 255),
        (np.full((5, 20, 30), 300), (5, 20, 30), "uint16", 300),
        (np.full((20, 30, 2), 0.5), (2, 20, 30), "float32", 0.5),
        (np.ones((20, 30), bool), (20, 30), "uint8", 1),
    ],
)
def test_arrays_become_images(tmp_path, array, shape, dtype, top):
    [path] = as_files([array], tmp_path)
    image = tifffile.imread(path)
    assert (image.shape, image.dtype, image.max()) == (shape, dtype, top)


def test_parameters_may_be_python_values():
    corners = np.array([[0, 0], [9, 0], [9, 5]])
    assert as_values({"zones": {"top": corners}, "channels": ["nucleus", "protein"], "n": np.int64(2)}) == {
        "zones": "top: [[0, 0], [9, 0], [9, 5]]",
        "channels": "nucleus, protein",
        "n": 2,
    }
