"""From detections to tracks, with the sample's drift removed."""
