"""A progress bar, in a terminal or a notebook. Elsewhere nothing is shown."""

import html
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from coverslip.supervisor import Watch


def progress_bar() -> AbstractContextManager[Watch]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _in_a_notebook()
    return _in_a_terminal() if sys.stderr and sys.stderr.isatty() else nullcontext(lambda stage, share: None)


@contextmanager
def _in_a_terminal() -> Iterator[Watch]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task("Starting", total=1)
        yield lambda stage, share: bar.update(line, description=escape(stage), completed=share)


@contextmanager
def _in_a_notebook() -> Iterator[Watch]:
    """Plain HTML, since rich's bar would need ipywidgets."""
    from IPython.display import HTML, display

    output = display(HTML(""), display_id=True)
    try:
        yield lambda stage, share: output.update(
            HTML(f'<progress value="{share:.3f}"></progress> {html.escape(stage)}')
        )
    finally:
        output.update(HTML(""))
