"""The analyses, as plain Python with no server behind them."""

import os

# onnxruntime reads this once, on import, and otherwise reports usage to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
