"""Swimming patterns and anomalies, by the vote of three clustering experts."""
