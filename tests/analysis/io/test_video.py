import struct
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from analysis.core.errors import InputError
from analysis.core.inputs import gather_inputs
from analysis.io.video import frames as limits
from analysis.io.video import interlacing
from analysis.io.video.browser import write_browser_video
from analysis.io.video.frames import frame_ticks
from analysis.io.video.reader import find_videos

COUNT, WIDTH, HEIGHT = 24, 96, 64
ENCODINGS = [
    ("a.mp4", "libx264", "yuv420p", {}),
    ("streamable.mp4", "libx264", "yuv420p", {"movflags": "+faststart"}),
    ("fragments.mp4", "libx264", "yuv420p", {"movflags": "frag_keyframe+empty_moov"}),
    ("ten-bit.mp4", "libx264", "yuv420p10le", {}),
    ("a.mov", "mjpeg", "yuvj422p", {}),
    ("CAPITALS.AVI", "mjpeg", "yuvj420p", {}),
    ("raw.avi", "rawvideo", "bgr24", {}),
    ("grey.avi", "rawvideo", "gray", {}),
    ("reordered.avi", "libx264", "yuv420p", {}),
    ("a.mkv", "libx264", "yuv420p", {}),
    ("a.webm", "libvpx", "yuv420p", {}),
    ("a.wmv", "wmv2", "yuv420p", {}),
]


def picture(number):
    """A bright square near the top, whose column tells the frame's number."""
    pixels = np.random.default_rng(number).integers(50, 70, (HEIGHT, WIDTH), np.uint8)
    pixels[8:16, 3 * number : 3 * number + 8] = 220
    return pixels


def numbers_shown(frames):
    return [round((np.flatnonzero(frame[9:15].mean(axis=0) > 140).mean() - 3.5) / 3) for frame in frames]


def encode(
    path, codec="libx264", pixels="yuv420p", options=None, stamps=range(COUNT), rotation=0, aspect=None
):
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream(codec, 25)
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, pixels
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number, stamp in enumerate(stamps):
            if pixels == "gray16le":
                frame = av.VideoFrame.from_ndarray(picture(number).astype(np.uint16) * 16, pixels)
            else:
                frame = av.VideoFrame.from_ndarray(picture(number), "gray")
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path


def opened(path):
    videos, _ = find_videos(gather_inputs([path], path.parent))
    return videos


def read(path):
    (video,) = opened(path)
    stamps = []
    return list(video.frames(stamps)), frame_ticks(stamps).tolist()


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"), [*ENCODINGS, ("12.mkv", "ffv1", "gray16le", {})]
)
def test_ordinary_videos_give_every_frame_in_order(tmp_path, name, codec, pixels, options):
    frames, ticks = read(encode(tmp_path / name, codec, pixels, options))
    assert numbers_shown(frames) == ticks == list(range(COUNT))


@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
@pytest.mark.parametrize(("name", "codec", "pixels", "options"), ENCODINGS)
def test_a_cut_off_video_is_refused_by_name(tmp_path, name, codec, pixels, options, kept):
    path = encode(tmp_path / name, codec, pixels, options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        read(path)


def test_a_wrong_frame_count_in_a_whole_file_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi", "mjpeg", "yuvj420p")
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"avih") + 24, 500)
    struct.pack_into("<I", content, content.index(b"strh") + 40, 500)
    path.write_bytes(content)
    assert opened(path)[0].stated_frames == 500
    assert numbers_shown(read(path)[0]) == list(range(COUNT))


def test_a_video_is_known_by_its_content_whatever_its_name(tmp_path):
    assert len(read(encode(tmp_path / "a.mp4").rename(tmp_path / "export.dat"))[0]) == COUNT


@pytest.mark.parametrize("text", ["ffconcat version 1.0\nfile real.mp4\n", "#EXTM3U\n#EXTINF:1,\nreal.mp4\n"])
def test_a_playlist_is_not_followed(tmp_path, text):
    encode(tmp_path / "real.mp4")
    (tmp_path / "list.mp4").write_text(text)
    with pytest.raises(InputError, match=r"list\.mp4: It is not an MP4"):
        opened(tmp_path / "list.mp4")


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi", "mjpeg", "yuvj420p")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert len(read(path)[0]) == COUNT


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "voice.mp4", "w") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        file.mux([*stream.encode(sound), *stream.encode(None)])
    with pytest.raises(InputError, match="holds no video"):
        opened(tmp_path / "voice.mp4")


def test_phone_video_is_turned_as_a_player_turns_it(tmp_path):
    frames, _ = read(encode(tmp_path / "phone.mov", rotation=-90))
    assert frames[0].shape == (WIDTH, HEIGHT)
    assert numbers_shown(np.rot90(frame) for frame in frames) == list(range(COUNT))


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(4, 3), 128), (Fraction(3, 4), 72)])
def test_pixels_are_made_square_in_the_frames_and_in_the_browser_copy(tmp_path, aspect, width):
    (video,) = opened(encode(tmp_path / "a.mp4", aspect=aspect))
    write_browser_video(video, tmp_path / "copy.mp4")
    for last in (list(video.frames())[-1], read(tmp_path / "copy.mp4")[0][-1]):
        assert last.shape == (HEIGHT, width)
        assert np.flatnonzero(last[12] > 140).mean() == pytest.approx(73 * aspect - 0.5, abs=0.6)


@pytest.mark.parametrize("first", [0, 1, None])
def test_interlacing_is_known_by_its_combing_and_split_in_the_order_taken(first):
    pictures = [picture(number) for number in range(COUNT)]
    frames = [pixels.copy() for pixels in pictures[::2]]
    if first is not None:
        for frame, later in zip(frames, pictures[1::2], strict=True):
            frame[1 - first :: 2] = later[1 - first :: 2]
        assert numbers_shown(interlacing.half_frames(frames, first)) == list(range(COUNT))
    assert interlacing.first_row(pairwise(frames)) == first


def test_half_frames_keep_every_row_of_what_stands_still():
    stripes = np.tile(np.array([[40], [200]], np.uint8), (16, 32))
    assert all((picture == stripes).all() for picture in interlacing.half_frames([stripes] * 3, 0))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_dropped_frames_keep_their_place_in_time(tmp_path, name):
    stamps = [*range(10), *range(13, 27)]
    assert read(encode(tmp_path / name, stamps=stamps))[1] == pytest.approx(stamps)


@given(st.floats(5, 240), st.integers(2, 2000))
def test_stamps_rounded_to_milliseconds_are_still_even(rate, count):
    assert frame_ticks(np.round(np.arange(count) * 1000 / rate)).tolist() == list(range(count))


def test_frames_over_the_pixel_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAME_PIXELS", WIDTH * HEIGHT - 1)
    tifffile.imwrite(tmp_path / "a.tif", np.stack([picture(0)] * 5))
    for path in (encode(tmp_path / "a.mp4"), tmp_path / "a.tif"):
        with pytest.raises(InputError, match="96 × 64 px, which is over"):
            opened(path)


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (lambda stack: stack, {}),
        (lambda stack: stack.astype(np.uint16) * 4 + 2000, {"compression": "lzw"}),
        (lambda stack: stack.astype(np.float32) / 255, {"imagej": True}),
        (lambda stack: stack.astype(np.uint16), {"imagej": True, "truncate": True, "byteorder": ">"}),
        (lambda stack: np.stack([stack] * 3, axis=-1), {"ome": True}),
    ],
)
def test_tiff_stacks_of_any_depth_keep_their_contrast(tmp_path, convert, options):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, convert(np.stack([picture(n) for n in range(COUNT)])), **options)
    assert numbers_shown(read(path)[0]) == list(range(COUNT))
    for kept in (0.3, 0.97):
        (tmp_path / "cut.tif").write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        with pytest.raises(InputError, match=r"cut\.tif: .*cut off"):
            read(tmp_path / "cut.tif")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_stack_with_channels_is_not_read_as_time(tmp_path, kind):
    stack = np.zeros((5, 2, HEIGHT, WIDTH), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": "TCYX"}, **{kind: True})
    with pytest.raises(InputError, match="several channels"):
        opened(tmp_path / "a.tif")


@pytest.mark.parametrize("pattern", ["{}.png", "frame {}_c1.JPG", "t{:03}.tif", "{}.bmp"])
def test_numbered_images_are_read_in_number_order(tmp_path, pattern):
    for number in range(COUNT):
        Image.fromarray(picture(number)).save(tmp_path / pattern.format(number))
    assert numbers_shown(read(tmp_path)[0]) == list(range(COUNT))


def test_two_sequences_in_a_folder_are_two_videos_and_a_missing_frame_is_a_gap(tmp_path):
    for field in (1, 2):
        for number in (0, 1, 2, 4, 5):
            Image.fromarray(picture(number)).save(tmp_path / f"field{field}_{number}.png")
    first, second = opened(tmp_path)
    stamps = []
    assert numbers_shown(second.frames(stamps)) == frame_ticks(stamps).tolist() == [0, 1, 2, 4, 5]
    assert first.name.endswith("field1_#.png")


def test_a_damaged_or_odd_image_in_a_sequence_is_named(tmp_path):
    for number in range(3):
        Image.fromarray(picture(number)).save(tmp_path / f"{number}.png")
    (tmp_path / "2.png").write_bytes((tmp_path / "2.png").read_bytes()[:500])
    with pytest.raises(InputError, match=r"2\.png: .*cut off"):
        read(tmp_path)
    Image.fromarray(picture(2)[:40]).save(tmp_path / "2.png")
    with pytest.raises(InputError, match="Frame 2 is 96 × 40"):
        read(tmp_path)


@pytest.mark.parametrize(
    "options", [{}, {"codec": "mpeg4"}, {"rotation": 90}, {"stamps": [*range(10), *range(13, 27)]}]
)
def test_the_browser_copy_shows_frame_n_at_n_over_its_rate(tmp_path, options):
    (video,) = opened(encode(tmp_path / "a.mp4", **options))
    rate = write_browser_video(video, tmp_path / "copy.mp4")
    with av.open(tmp_path / "copy.mp4") as copy:
        assert copy.streams.video[0].codec_context.name == "h264"
        shown = list(copy.decode(video=0))
    assert [frame.time * rate for frame in shown] == pytest.approx(range(COUNT), abs=0.01)
    upright = [np.rot90(frame.to_ndarray(format="gray"), -video.quarter_turns) for frame in shown]
    assert numbers_shown(upright) == list(range(COUNT))
