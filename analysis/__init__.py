"""The analyses, as plain Python with no server behind them."""

import os

# onnxruntime reads this once, on import, and otherwise reports usage to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# OpenMP's threads spin while they wait, which makes them many times slower on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
