import numpy as np
import pytest
from PIL import Image

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.histology.declaration import ANALYSIS
from analysis.histology.model import NETWORK_FILE, load_model
from analysis.histology.synthetic.tissue import render
from analysis.histology.training.augmentation import Example, draw_crop
from analysis.histology.training.manifest import read_manifest
from analysis.run.pipeline import train
from analysis.vision.instances import paint_outlines
from analysis.vision.outlines import circles


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Images whose every nucleus is labelled `other`, which the starter would not say."""
    folder = tmp_path_factory.mktemp("labelled")
    for n in range(6):
        rgb, nuclei = render(n, (160, 160))
        points = np.array([one[:2] for one in nuclei])
        mask = paint_outlines(circles(points, 5), np.arange(1, len(points) + 1), (160, 160))
        Image.fromarray(rgb).save(folder / f"{n}.png")
        Image.fromarray(mask.astype(np.uint16)).save(folder / f"{n}-m.png")
        (folder / f"{n}.txt").write_text("".join(f"{x} {y} other\n" for x, y in points))
    return folder


def manifest(folder, text):
    (folder / "manifest.csv").write_text(text)
    return InputFile(folder / "manifest.csv", "manifest.csv")


def test_training_from_outlines_and_points_learns_the_labels(folder, tmp_path, run):
    pytest.importorskip("torch")
    rows = "0.png,0-m.png,0.txt,train\n1.png,,1.txt,train\n2.png,,2.txt,val\n3.png,3-m.png,3.txt,test\n"
    path = manifest(folder, "image,outlines,points,split\n" + rows).path
    card = train(ANALYSIS, path, tmp_path, {"um_per_px": 0.5, "steps": 16, "learning_rate": 0.01})
    assert [score.name for score in card.scores] == ["Detection F1", "Panoptic quality", "Type accuracy"]
    assert "CoNSeP" in str(card.data)
    before, after = (run(folder / "4.png", folder / "4.txt", model=model).value for model in (None, tmp_path))
    assert before["type_accuracy"] < 10 and after["type_accuracy"] > 60


def test_the_shipped_file_restores_the_network_that_it_runs(tissue):
    torch = pytest.importorskip("torch")
    from analysis.histology.training.weights import load_network

    network = load_network(ANALYSIS.starter_model / NETWORK_FILE).eval()
    rgb = tissue.rgb[:64, :96]
    outputs = network(torch.tensor(rgb).permute(2, 0, 1)[None].float())
    for ours, shipped in zip(outputs, load_model(ANALYSIS.starter_model).maps(rgb), strict=True):
        assert np.abs(ours[0].detach().numpy() - shipped).max() < 0.01
    assert sum(path.stat().st_size for path in ANALYSIS.starter_model.iterdir()) < 5_000_000


@pytest.mark.parametrize("seed", range(5))
def test_a_crops_targets_lie_on_its_nucleus_however_it_is_turned(seed):
    instances = paint_outlines(circles(np.array([[110.0, 140]]), 14), np.array([1]), (256, 256))
    rgb = np.where(instances[..., None], 40, 250).astype(np.uint8).repeat(3, 2)
    crop = draw_crop(Example(rgb, instances, np.array([2]), 0.25), np.random.default_rng(seed))
    y, x = np.nonzero(crop["inside"])
    middle = np.argwhere(crop["rgb"].mean(2) < 140).mean(0)[::-1]
    assert np.abs(np.column_stack([x, y]) + crop["offset"][:, y, x].T - middle).max() < 0.4
    assert np.unravel_index(crop["centre"].argmax(), (128, 128))[::-1] == pytest.approx(middle, abs=1)
    assert set(crop["type"][y, x]) == {2}


def test_a_patients_images_stay_in_one_split(folder):
    text = "image,points,patient\n" + "".join(f"{n}.png,{n}.txt,{'aAbBcC'[n]}\n" for n in range(6))
    splits = read_manifest(manifest(folder, text), 0.5, 0)
    assert sorted([s.name for s in sources] for sources in splits.values()) == [
        ["0", "1"],
        ["2", "3"],
        ["4", "5"],
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("image,points\n0.png,0.txt\n1.png,1.txt", "at least three"),
        ("image,points\n0.png,0.txt\n9.png,1.txt", "Line 3: 9.png: There is no such file"),
        ("image,points\n0.png,", "Line 2: It needs outlines or points"),
        (
            "image,points,patient,split\n0.png,0.txt,a,train\n1.png,1.txt,a,test",
            "in both the train and the test rows",
        ),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_line(folder, text, words):
    with pytest.raises(InputError, match=words):
        read_manifest(manifest(folder, text), 0.5, 0)
