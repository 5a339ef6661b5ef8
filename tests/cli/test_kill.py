"""However a run is stopped, running it again ends with the same bits as an unbroken run.

DETECTNET_V2_KILLS sets how many random kills each case survives; scripts/kill_check.sh asks for 50.
"""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import time

import pytest
from project import AUTO_WEIGHTING, EPOCHS, VISUALIZER, children_of, ranks_of, read_until
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

KILLS = int(os.environ.get("DETECTNET_V2_KILLS", "4"))
SETTINGS = {
    EPOCHS: 12,
    AUTO_WEIGHTING: "true",
    "cost_function_config.max_objective_weight": 0.9999,
    VISUALIZER: "true",
    "training_config.visualizer.num_images": 1,
    # Cost scaling changes the loss scale in every step, so a resume that failed to restore the
    # scale would end with different weights.
    "training_config.cost_scaling.enabled": "true",
}


def flags(ranks, results):
    return ("-r", results, "-np", ranks, "--threads", 1, "--use_amp")


def history(project, results):
    """Returns everything that a run leaves behind, except its timings."""
    folder = project.folder / results
    events = EventAccumulator(str(folder / "events")).Reload()
    curves = {
        tag: [(point.step, point.value) for point in events.Scalars(tag)]
        for tag in ("total_cost", "validation_cost")
    }
    status = project.status(results)
    return {
        "model": project.model(results).read_bytes(),
        "best": (folder / "weights/model_best.hdf5").read_bytes(),
        "epochs": [(line["epoch"], line["graphical"]) for line in status if "epoch" in line],
        "scores": [line["kpi"] for line in status if "metrics" in line.get("message", "")],
        "curves": curves,
        "report": (folder / "report.html").read_text().replace(f">{results}", ">RESULTS"),
    }


def unbroken_history(project, ranks):
    project.settings.update(SETTINGS)
    project.train(*flags(ranks, "unbroken"))
    return history(project, "unbroken")


@pytest.mark.parametrize("ranks", [1, 2])
def test_random_kills(slim, ranks):
    start = time.monotonic()
    want = unbroken_history(slim, ranks)
    duration = time.monotonic() - start
    chance = random.Random(ranks)

    def is_killed(results):
        # A save is under way nearly all the time, so most kills land in one.
        with slim.start(*flags(ranks, results), "--checkpoint_every", 0.05) as run:
            try:
                output = run.communicate(timeout=chance.uniform(0, 0.8 * duration))[0]
            except subprocess.TimeoutExpired:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(chance.choice([run.pid, *ranks_of(run)]), signal.SIGKILL)
                run.communicate(timeout=30)
                return True
        assert run.returncode == 0, output
        return False

    kills = 0
    for attempt in itertools.count():
        results = f"killed-{attempt}"
        while kills < KILLS and is_killed(results):
            kills += 1
        slim.train(*flags(ranks, results))
        assert history(slim, results) == want
        if kills == KILLS:
            break


@pytest.mark.parametrize(
    ("ranks", "stop"), [(1, signal.SIGINT), (1, signal.SIGUSR1), (2, signal.SIGTERM)]
)
def test_a_signal_saves_and_stops(slim, ranks, stop):
    want = unbroken_history(slim, ranks)
    with slim.start(*flags(ranks, "run")) as run:
        read_until(run, "Epoch 1/")
        run.send_signal(stop)
        output = run.communicate(timeout=10)[0]
    assert run.returncode == 128 + stop
    assert output.endswith("Execution status: FAIL\n")
    assert slim.status("run")[-1]["message"] == "Training was interrupted"
    assert not slim.model("run").exists()

    assert "Resuming from run/checkpoints/step-" in slim.train(*flags(ranks, "run"))
    assert history(slim, "run") == want


def test_ctrl_c_saves_even_when_it_has_ended_the_logs_reader(slim):
    with slim.start(*flags(1, "run"), settings={EPOCHS: 100_000}) as run:
        read_until(run, "Epoch 1/")
        run.stdout.close()
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=10) == 128 + signal.SIGINT
    assert list((slim.folder / "run/checkpoints").iterdir())


def test_sigterm_to_every_process_is_an_orderly_stop(slim):
    with slim.start(*flags(2, "run"), settings={EPOCHS: 100_000}) as run:
        read_until(run, "Epoch 1/")
        for pid in (*ranks_of(run), *children_of(run.pid), run.pid):
            os.kill(pid, signal.SIGTERM)
        assert "The same command continues" in run.communicate(timeout=10)[0]
    assert run.returncode == 128 + signal.SIGTERM


def test_max_restarts_outlives_a_killed_rank(slim):
    want = unbroken_history(slim, 2)
    with slim.start(*flags(2, "run"), "--max_restarts", 2, "--checkpoint_every", 0.05) as run:
        read_until(run, "Epoch 4/")
        os.kill(ranks_of(run)[1], signal.SIGKILL)
        output = run.communicate(timeout=120)[0]
    assert run.returncode == 0, output
    assert "Restarting the job from its newest checkpoint (1 of 2)" in output
    assert history(slim, "run") == want
