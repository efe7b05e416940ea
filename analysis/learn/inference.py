"""Running a shipped network: on an NVIDIA GPU where onnxruntime can use one, or else on the processor."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

Network = Callable[[NDArray[Any]], list[NDArray[Any]]]

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# Inputs come in many shapes, and timing every algorithm for each takes longer than it saves.
# TF32 would round to 10 bits, and so give other figures than the processor.
_CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


def quantised_path(path: Path) -> Path:
    """Where a network's 8-bit copy lies, if it has one. It is quicker, but only on a processor."""
    return path.with_suffix(".int8.onnx")


def open_network(path: Path, threads: int) -> Network:
    """Open an ONNX file with one input. The function may be called from several threads at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for each shape of input, and gains no speed
    # Idle threads would otherwise spin, and take the cores from decoding and measuring.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = _on_gpu(path, options) or _on_processor(path, options)
    name = session.get_inputs()[0].name
    return lambda batch: list(session.run(None, {name: batch}))


def _on_gpu(path: Path, options: onnxruntime.SessionOptions) -> Any:
    """None without onnxruntime-gpu, and where that finds no GPU and so falls back to the processor."""
    if CUDA not in onnxruntime.get_available_providers():
        return None
    onnxruntime.preload_dlls()  # CUDA and cuDNN, where pip installed them
    session = onnxruntime.InferenceSession(path, options, providers=[(CUDA, _CUDA_OPTIONS), CPU])
    return session if CUDA in session.get_providers() else None


def _on_processor(path: Path, options: onnxruntime.SessionOptions) -> Any:
    quickest = quantised_path(path) if quantised_path(path).is_file() else path
    return onnxruntime.InferenceSession(quickest, options, providers=[CPU])
