import numpy as np
import pytest
import torch

from analysis.behavior.declaration import ANALYSIS
from analysis.behavior.geometry.ray_casts import nearest_wall
from analysis.behavior.geometry.vectors import lengths, rotated
from analysis.behavior.simulation.episodes import Episode
from analysis.behavior.simulation.observations import Scales, layout, observe
from analysis.behavior.simulation.settings import RecordingKind
from analysis.behavior.synthetic.shoal import shoal, tank
from analysis.behavior.training.fitting import prepare
from analysis.behavior.training.movement_model import load_movement
from analysis.behavior.training.rollout import Rollout, run_groups
from analysis.core.errors import InputError
from analysis.core.progress import no_progress
from analysis.run import pipeline


def written(corners):
    return " ".join(f"{x:.4f},{y:.4f}" for x, y in corners)


SETUP = {"fps": 30, "arena": written(tank(500))}


@pytest.fixture(scope="module")
def simulated(analyze, table):
    return analyze(table(*shoal(3, 400, 500, pull=0.15)), **SETUP, simulate=True, effort=0.01, runs=5)


def test_a_simulation_is_written_and_shown_beside_the_recording(simulated):
    rows = simulated.csv("simulated")
    assert rows.columns == ["run", "animal", "frame", "x", "y", "heading"] and rows.height == 5 * 3 * 400
    assert nearest_wall(rows.select("x", "y").to_numpy(), tank(500))[0].min() > -0.01
    figures = {figure.key: [series.name for series in figure.series] for figure in simulated.result.figures}
    assert figures["iid"] == figures["tlvc_by_iid"] == ["Real", "Simulated"]
    assert {"gains", "reliance", "training", "knee"} <= set(
        figures
    ) and "simulated" in simulated.result.views[0].files
    assert all(
        simulated.result.summary[f"gain_{group}"].interval
        for group in ("walls", "neighbours", "pose", "identity")
    )


def test_a_trained_model_finds_the_rules_that_made_its_data_and_simulates_strangers(
    analyze, table, tmp_path, monkeypatch
):
    monkeypatch.setattr("analysis.behavior.training.closed_loop.ROUNDS", 100)
    files = [table(*shoal(3, frames, 500, frames, pull=0.15)) for frames in (5000, 2000)]
    (tmp_path / "m.csv").write_text(f"file,split\n{files[0]},\n{files[1]},TEST\n")
    card = pipeline.train(ANALYSIS, tmp_path / "m.csv", tmp_path / "model", SETUP | {"effort": 0.5})
    held_out = {score.name: score for score in card.scores if "held-out" in score.measured_on}
    full, last = (
        held_out[f"NLL of the next step, nats: {name}"] for name in ("network, all inputs", "persistence")
    )
    assert full.interval[1] < last.value < full.chance
    assert (
        held_out["Gain from neighbours, nats"].interval[0]
        > 0.01
        > abs(held_out["Gain from pose, nats"].value)
    )
    assert held_out["Simulated speed: error of the median in the worst recording, %"].value < 30
    run = analyze(files[1], **SETUP, simulate=True, end_frame=800, model=tmp_path / "model")
    assert (
        "training" not in {figure.key for figure in run.result.figures} and "gain_identity" not in run.summary
    )
    for name in ("iid", "speed", "wall_distance"):
        assert run.summary[f"simulated_{name}"] == pytest.approx(1, abs=0.3)


def test_the_baseline_reads_only_the_last_step_and_the_rays_and_is_saved_as_such(load, table, tmp_path):
    recording = load(table(*shoal(2, 300, 500)), **SETUP)
    training_set = prepare(RecordingKind.of(recording), [Episode.of(recording)], "baseline")
    training_set.model.save(tmp_path)
    network, inputs = load_movement(tmp_path).network, training_set.examples.inputs[:9, None].clone()
    inputs.requires_grad_()
    network(inputs, torch.ones(1, dtype=torch.long), torch.ones(1, 4))[0].hidden.sum().backward()
    titles = np.array([title for title, _, width in layout(2) for _ in range(width)])
    assert set(titles[inputs.grad[-1, 0, :-1] != 0]) == {
        "Own last step",
        "Own last turn",
        "Wall rays",
        "Agent rays",
    }
    assert not network.predicts_pose


def test_animals_twice_as_long_are_simulated_twice_as_fast(load, table):
    centres = shoal(2, 300, 500)[0]
    small, large = (
        load(table(centres * n), fps=30, arena=written(tank(500) * n), body_length=40 * n) for n in (1, 2)
    )
    model = prepare(RecordingKind.of(small), [Episode.of(small)]).model
    runs = [run_groups(model, Episode.of(own), own, 1, 0, no_progress)[0][0] for own in (small, large)]
    assert runs[1].centres[:20] == pytest.approx(2 * runs[0].centres[:20], abs=0.01)


def test_the_baseline_can_be_chosen_and_nothing_is_said_of_a_wall_that_was_not_given(analyze, table):
    run = analyze(table(*shoal(3, 300, 500)), fps=30, simulate=True, network="baseline", effort=0.01, runs=1)
    assert run.summary["gain_neighbours"] is not None and "gain_pose" not in run.summary
    assert [run.summary[key] for key in ("simulated_wall_distance", "wall_steps", "gain_walls")] == [None] * 3


def test_each_example_pairs_what_is_known_with_the_very_next_step(load, table):
    centres, headings = shoal(2, 600, 500)
    recording = load(table(centres, headings), **SETUP)
    training_set = prepare(RecordingKind.of(recording), [Episode.of(recording)])
    examples = training_set.examples
    assert examples.motion[:599, :2].numpy() == pytest.approx(
        rotated(np.diff(centres[:, 0], axis=0), -headings[:-1, 0]), abs=1e-4
    )
    windows = training_set.starts + torch.arange(training_set.window)[:, None]
    assert examples.held_back.float().mean() == pytest.approx(0.2) and not examples.held_back[windows].any()


@pytest.mark.parametrize("has_pose", [True, False])
def test_inputs_know_nothing_of_the_future_nor_of_the_compass(load, table, has_pose):
    def inputs(centres, headings, corners):
        episode = Episode.of(
            load(table(centres, headings if has_pose else None), arena=written(corners), body_length=40)
        )
        return observe(episode.state, episode.arena, Scales(40.0, 2.0, 0.1))

    centres, headings = shoal(3, 100, 500)
    plain, later = inputs(centres, headings, tank(500)), centres.copy()
    later[51:] += 3
    assert np.array_equal(inputs(later, headings, tank(500))[:51], plain[:51], equal_nan=True)
    turned = inputs(rotated(centres, 2.5), headings + 2.5, rotated(tank(500), 2.5))
    assert turned[5:] == pytest.approx(plain[5:], abs=0.01, nan_ok=True)  # at first, two walls are as near


def test_steps_into_the_wall_are_counted_and_simulated_bodies_keep_their_length(load, table):
    recording = load(table(*shoal(2, 600, 500)), **SETUP)
    episode = Episode.of(recording)
    groups = Rollout(
        prepare(RecordingKind.of(recording), [episode]).model, episode, 20, np.random.default_rng(0)
    )
    assert np.mean([groups.step().blocked for _ in range(200)]) > 0.01  # an untrained model knows no walls
    assert lengths(groups.state.shapes) == pytest.approx(20, abs=0.1)


def test_too_little_data_and_a_missing_extra_are_named(analyze, table, monkeypatch):
    path = table(*shoal(1, 100, 500))
    with pytest.raises(InputError, match="needs some 500 measured steps"):
        analyze(path, simulate=True)
    monkeypatch.setattr("analysis.behavior.pipeline.can_train", lambda: False)
    with pytest.raises(InputError, match="`train` extra"):
        analyze(path, simulate=True)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("{a},g,train,30\n{b},G,test,30", "both the train and the test"),
        ("{a},,train,30\n{b},,train,60", "Line 3: It is unlike the first recording: its capture rate"),
        ("{a},,train,30\nnone.csv,,train,30", "Line 3: .*no such file"),
    ],
)
def test_a_bad_manifest_is_refused_by_line(table, tmp_path, rows, message):
    a, b = (table(*shoal(2, 100, 500, seed)) for seed in (0, 1))
    (tmp_path / "m.csv").write_text("file,group,split,fps\n" + rows.format(a=a, b=b))
    with pytest.raises(InputError, match=message):
        pipeline.train(ANALYSIS, tmp_path / "m.csv", tmp_path / "model")
