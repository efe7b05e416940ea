import math

import pytest

torch = pytest.importorskip("torch")

from analysis.learn.arcface import ArcFace, expand  # noqa: E402


def at(*degrees):
    angles = torch.tensor(degrees, dtype=torch.float32).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def head(*centres, **options):
    arcface = ArcFace(2, len(centres), sub_centres=len(centres[0]), **options)
    arcface.centres.data = torch.stack([at(*angles) for angles in centres])
    return arcface


def test_the_loss_adds_the_margin_to_the_true_classs_angle():
    loss = head([0], [90], margin=0.5, scale=4)(3 * at(30), torch.tensor([0]))
    own, other = 4 * math.cos(math.radians(30) + 0.5), 4 * math.cos(math.radians(60))
    assert loss.item() == pytest.approx(math.log(1 + math.exp(other - own)), abs=1e-5)


def test_the_nearest_sub_centre_stands_for_its_class():
    cosines = head([0, 180], [90, 270]).cosines(at(170))
    assert cosines[0].tolist() == pytest.approx(
        [math.cos(math.radians(10)), math.cos(math.radians(80))], abs=1e-5
    )


def test_a_worse_example_never_has_a_smaller_loss():
    arcface = ArcFace(3, 2, margin=0.5)
    arcface.centres.data = torch.tensor([[[1.0, 0, 0]], [[0, 0, 1.0]]])
    losses = [
        arcface(torch.nn.functional.pad(at(angle), (0, 1)), torch.tensor([0])).item()
        for angle in range(40, 181, 2)
    ]
    assert losses == sorted(losses)


def test_expansion_adds_unit_points_between_examples_of_one_class_only():
    embeddings, labels = expand(at(0, 90, 200), torch.tensor([0, 0, 1]), points=1)
    assert labels.tolist() == [0, 0, 1, 0, 0]
    assert torch.allclose(embeddings[3:], at(45, 45), atol=1e-6)
