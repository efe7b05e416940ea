"""From detections or a tracker's file to one clean track for each animal."""
