"""Running a shipped network."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

Network = Callable[[NDArray[Any]], list[NDArray[Any]]]


def open_network(path: Path, threads: int) -> Network:
    """Open an ONNX file with one input. The function may be called from several threads at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a plan for each shape of input, and gains no speed
    # Idle threads would otherwise spin, and take the cores from decoding and measuring.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda batch: list(session.run(None, {name: batch}))
