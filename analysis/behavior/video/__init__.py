"""From a video to tracks, with no threshold to set."""
