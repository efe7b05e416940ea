"""From each track to its kinematics and its grade."""
