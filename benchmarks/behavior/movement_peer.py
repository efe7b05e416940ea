"""Cleaning and kinematics with movement, in an environment of its own. Prints the seconds of CPU."""

import sys
import time

import numpy as np
from movement import filtering, kinematics
from movement.io import load_poses

poses = load_poses.from_numpy(np.load(sys.argv[1]).transpose(0, 3, 2, 1), fps=30)
centre, times = poses.keypoints.values[1], []
for _ in range(3):
    started = time.process_time()
    filled = filtering.interpolate_over_time(poses.position, max_gap=30)
    smooth = filtering.savgol_filter(filled.sel(keypoints=centre).fillna(0), 7)
    kinematics.compute_speed(smooth)
    kinematics.compute_acceleration(smooth)
    kinematics.compute_pairwise_distances(smooth, "individuals", "all")
    times.append(time.process_time() - started)
print(min(times))
