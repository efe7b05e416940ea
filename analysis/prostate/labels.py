"""What a lesion can be called."""

from analysis.core.labels import Label

SUSPICIOUS, LOW_SUSPICION, UNSCORED = "suspicious", "low_suspicion", "unscored"
LABELS = (
    Label(SUSPICIOUS, "Suspicious", "#d55e00"),
    Label(LOW_SUSPICION, "Less suspicious", "#e6b800"),
    Label(UNSCORED, "Not scored", "#cc79a7", assignable=False),
)
