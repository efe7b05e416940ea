import pytest


def tracks_of(speed, cells=4):
    """Synthetic cells that swim straight, half of them each way, at `speed` pixels a frame."""
    rows = (f"{t},{f},{500 + (-1) ** t * speed * f:.3f},{20 * t}\n" for t in range(cells) for f in range(45))
    return "track,frame,x,y\n" + "".join(rows)


@pytest.fixture
def tracks():
    return tracks_of
