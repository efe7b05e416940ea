"""The optional `train` extra."""

from importlib.util import find_spec

from analysis.core.errors import InputError

TRAINING_LIBRARIES = ("torch", "onnx")


def can_train() -> bool:
    return all(find_spec(name) for name in TRAINING_LIBRARIES)


def missing_train_extra() -> InputError:
    return InputError(
        "This installation cannot train models, since it lacks the `train` extra.",
        "In Coverslip's checkout, run `pip install '.[train]'`, then start again.",
        code="missing_extra",
    )
