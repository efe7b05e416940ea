"""What a bout can be called."""

from analysis.core.labels import Label

LABELS = (
    Label("rest", "Rest", "#7f7f7f"),
    Label("slow", "Slow", "#56b4e9"),
    Label("cruise", "Cruise", "#009e73"),
    Label("turn", "Turn", "#e69f00"),
    Label("dart", "Dart", "#d55e00"),
    Label("backward", "Backward", "#cc79a7"),
)
