"""With a stand-in for onnxruntime's session: no GPU is needed, and none is tested."""

from types import SimpleNamespace

import onnxruntime
import pytest

from analysis.learn.inference import CPU, CUDA, open_network


@pytest.mark.parametrize(
    ("installed", "working", "files", "expected"),
    [
        ([CPU], [CPU], ["a.onnx"], ["a.onnx", CPU]),
        ([CPU], [CPU], ["a.onnx", "a.int8.onnx"], ["a.int8.onnx", CPU]),
        ([CUDA, CPU], [CUDA, CPU], ["a.onnx", "a.int8.onnx"], ["a.onnx", CUDA]),
        ([CUDA, CPU], [CPU], ["a.onnx", "a.int8.onnx"], ["a.int8.onnx", CPU]),
    ],
)
def test_a_gpu_runs_the_full_network_and_a_processor_its_8_bit_copy(
    tmp_path, monkeypatch, installed, working, files, expected
):
    def session(path, options, providers):
        used = [name for one in providers if (name := one if isinstance(one, str) else one[0]) in working]
        return SimpleNamespace(
            get_providers=lambda: used,
            get_inputs=lambda: [SimpleNamespace(name="input")],
            run=lambda *_: [path.name, used[0]],
        )

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: installed)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    for name in files:
        (tmp_path / name).touch()
    assert open_network(tmp_path / "a.onnx", 1)(None) == expected
