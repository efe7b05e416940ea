"""The queues. This loads without Django, so that the command can name them."""

from typing import Literal, get_args

Queue = Literal["quick", "analysis", "long", "import"]
QUEUES: tuple[Queue, ...] = get_args(Queue)
