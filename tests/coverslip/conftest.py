import pytest


def tracks_of(speed, cells=4, frames=45):
    """Synthetic cells that swim straight, half of them each way, at `speed` pixels a frame."""
    rows = (
        f"{t},{f},{500 + (-1) ** t * speed * f:.3f},{20 * t}\n" for t in range(cells) for f in range(frames)
    )
    return "track,frame,x,y\n" + "".join(rows)


@pytest.fixture
def tracks():
    return tracks_of
