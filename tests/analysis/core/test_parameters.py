import subprocess
import sys
from datetime import datetime
from typing import Literal

import pytest

from analysis.core.errors import InputError
from analysis.core.parameters import Parameters, parameter


class Example(Parameters):
    um_per_px: float | None = parameter(None, "Scale", "", gt=0)
    mode: Literal["auto", "cell"] = parameter("auto", "Mode", "")
    smooth: bool = parameter(True, "Smooth", "")
    filmed_at: datetime | None = parameter(None, "Filmed", "")


def test_values_are_taken_as_people_type_them():
    typed = {"UM-PER-PX": " 0,345 ", "mode": "Cell", "smooth": "No"}
    assert Example.parse(typed).given() == {"um_per_px": 0.345, "mode": "cell", "smooth": False}
    assert Example.parse({"um_per_px": "", "mode": None}).given() == {}


@pytest.mark.parametrize(
    "typed",
    ["2026-03-25 14:05", "2026-03-25T14:05:00", "25.03.2026 14:05", "3/25/2026 2:05 PM", "25 Mar 2026 14:05"],
)
def test_a_time_is_read_in_any_clear_spelling(typed):
    assert Example.parse({"filmed_at": typed}).filmed_at == datetime(2026, 3, 25, 14, 5)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"um_per_px": "1,048"}, "Write 1.048 or 1048"),
        ({"um_per_px": "nan"}, "finite"),
        ({"um_per_px": True}, "true or false"),
        ({"mode": "both"}, "'auto' or 'cell'"),
        ({"scale": 1}, "Choose from: um_per_px, mode, smooth"),
        ({"filmed_at": "01/02/2026 10:00"}, "day and the month"),
        ({"filmed_at": "10:00"}, "a date and a time"),
        ({"filmed_at": "46023.5"}, "a date and a time"),
    ],
)
def test_a_bad_value_is_refused_with_what_would_do(values, words):
    with pytest.raises(InputError, match=words):
        Example.parse(values)


def test_listing_the_analyses_imports_nothing_heavy():
    code = "import sys; from analysis.core.registry import analyses; analyses(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "analysis.motility.declaration" in loaded and not loaded & {"numpy", "polars", "cv2", "django"}


def test_onnxruntime_is_told_to_send_no_telemetry_before_it_loads():
    code = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def on_import(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.getenv("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(on_import)
import analysis.learn.inference
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1"]
