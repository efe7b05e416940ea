"""Reading DICOM headers without spilling what they say."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from analysis.core.errors import InputError

# Their messages quote the values that they find fault with.
for _library in ("pydicom", "highdicom"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


@contextmanager
def discreetly(file: str | None, cause: str = "It is damaged or cut off.") -> Iterator[None]:
    """Silence warnings, and turn any failure into a refusal that quotes nothing from the file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception:
            raise InputError(cause, "Export the study again.", file=file, code="unreadable_file") from None
