"""From a video to distance and time in a zone as a lab would script it, with OpenCV, trackpy and SciPy.

Takes the video, its settings as JSON, and a file for the result.
"""

import json
import sys
import time
from typing import Any

import cv2
import numpy as np
import pandas as pd
import trackpy
from numpy.typing import NDArray
from scipy.signal import savgol_filter

_BACKGROUND_FRAMES = 9
_DIFFERENCE, _BRIGHT = 30, 100  # grey levels: from the background for dark animals, and for bright ones


def detect(path: str, animals: int, bright: bool) -> pd.DataFrame:
    """The largest blobs of each frame."""
    video, spots = cv2.VideoCapture(path, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), []
    samples = []
    for frame in np.linspace(0, video.get(cv2.CAP_PROP_FRAME_COUNT) - 2, 0 if bright else _BACKGROUND_FRAMES):
        video.set(cv2.CAP_PROP_POS_FRAMES, int(frame))
        samples.append(cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY))
    background = np.median(samples, axis=0).astype(np.uint8) if samples else np.zeros(0, np.uint8)
    video.set(cv2.CAP_PROP_POS_FRAMES, number := 0)
    while (picture := video.read()[1]) is not None:
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        signal, limit = (grey, _BRIGHT) if bright else (cv2.subtract(background, grey), _DIFFERENCE)
        mask = cv2.threshold(signal, limit, 255, cv2.THRESH_BINARY)[1]
        outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        largest = map(cv2.moments, sorted(outlines, key=cv2.contourArea)[-animals:])
        spots += [(number, m["m10"] / m["m00"], m["m01"] / m["m00"], m["m00"]) for m in largest if m["m00"]]
        number += 1
    return pd.DataFrame(spots, columns=["frame", "x", "y", "area"])


def link(spots: pd.DataFrame, radius: float) -> NDArray[Any]:
    """(frames, tracks, xy). `radius` is half a body length."""
    trackpy.quiet()
    linked = trackpy.link(spots[spots["area"] > radius**2 / 5], search_range=1.5 * radius, memory=30)
    places = np.full((spots["frame"].max() + 1, linked["particle"].max() + 1, 2), np.nan)
    places[linked["frame"], linked["particle"]] = linked[["x", "y"]]
    return places


def measure(places: NDArray[Any], fps: float, edge: float) -> tuple[float, float]:
    """The mean speed, in px a frame, and the percentage of the time left of x = `edge`."""
    window, steps = 2 * round(0.1 * fps) + 1, []
    for track in places.swapaxes(0, 1):
        path = pd.DataFrame(track).interpolate(limit_area="inside").dropna().to_numpy()
        if len(path) >= window:
            steps.append(np.linalg.norm(np.diff(savgol_filter(path, window, 2, axis=0), axis=0), axis=1))
    x = places[..., 0][np.isfinite(places[..., 0])]
    return float(np.concatenate(steps).mean()), float(100 * (x < edge).mean())


if __name__ == "__main__":
    cv2.setNumThreads(1)
    settings, started = json.loads(sys.argv[2]), time.process_time()
    tracks = link(detect(sys.argv[1], settings["animals"], settings["bright"]), settings["radius"])
    figures = measure(tracks, settings["fps"], settings["edge"])
    np.savez(sys.argv[3], tracks=tracks, figures=figures, seconds=time.process_time() - started)
