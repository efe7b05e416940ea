import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.behavior.inputs.clip import Clip
from analysis.behavior.inputs.frame_store import FrameStore
from analysis.behavior.inputs.sources import find_sources
from analysis.core.inputs import InputFile
from analysis.core.progress import no_progress


@given(st.integers(1, 70), st.integers(1, 70), st.lists(st.sampled_from([0, 0.001, 0.01, 1]), max_size=6))
def test_frames_come_back_exactly_however_much_of_them_changes(height, width, shares):
    rng, store, frames = (
        np.random.default_rng(0),
        FrameStore((height, width)),
        [np.zeros((height, width), np.uint8)],
    )
    for share in shares:
        frames.append(frames[-1] + (rng.random((height, width)) < share))
    for frame in frames:
        store.add(frame)
    assert np.array_equal(list(store.frames()), frames)


def test_a_still_picture_takes_the_room_of_one_frame():
    store = FrameStore((64, 64))
    for _ in range(50):
        store.add(np.ones((64, 64), np.uint8))
    assert store.bytes == 64 * 64


@pytest.mark.parametrize("room", [2 * 320**2, 2**31])
def test_a_clip_gives_the_same_frames_whether_or_not_they_fit_the_store(video, circling, monkeypatch, room):
    monkeypatch.setattr("analysis.behavior.inputs.clip.MOST_BYTES", room)
    path = video(*circling(1, 40))
    filmed = find_sources([InputFile(path, path.name)]).video
    clip = Clip(filmed, 0, None)
    clip.samples(no_progress)
    assert np.array_equal(list(clip.frames()), list(filmed.frames()))
