"""Results, findings, corrections, review and exports."""
