"""Flags, exit statuses and the last line, which users' scripts rely on."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "subcommand"),
        (["train", "--no_such_flag"], "--no_such_flag"),
        (["train", "--device", "tpu"], "tpu"),
        (["train", "--threads", "0"], "--threads"),
        (["train", "--cache_gb", "nan"], "--cache_gb: nan is not a number"),
        (["train", "--checkpoint_every", "NaN"], "--checkpoint_every: NaN is not a number"),
        (["train", "--stall_timeout", "nan"], "--stall_timeout: nan is not a number"),
        (["train", "--gpu", "1"], "--gpus or --gpu_index"),
        (["train", "--gpus", "2", "--gpu_index", "1", "1"], "distinct index"),
        (["check", "-e", "demo_train.txt", "--spec_only", "-np", "2"], "only train"),
        (["evaluate", "-e", "demo_train.txt"], "-m or --detections"),
        (["evaluate", "-e", "demo_train.txt", "-m", "m.hdf5", "--use_amp"], "only train"),
        (["inference", "-i", "data/images", "-r", "out"], "-e or -m"),
        (
            ["inference", "-m", "m.hdf5", "-i", "data/images", "-r", "out", "-b", "0"],
            "--batch_size",
        ),
        (["dataset_convert", "-d", "demo_convert.txt"], "--output_filename"),
    ],
)
def test_usage_errors_exit_with_2(template, arguments, named):
    assert named in template.run(*arguments, status=2)


def test_long_flags_can_be_shortened_and_take_equals(project):
    output = project.run("dataset_convert", "--dataset=demo_convert.txt", "--out", "new/demo")
    assert output.endswith("Execution status: PASS\n")
    assert len(list((project.folder / "new").glob("demo-fold-*"))) == 4
    assert f'tfrecords_path: "{project.folder}/new/demo-*"' in output
    assert "Next, to train: detectnet_v2 train" in output


def test_a_failure_is_reported_once_and_recorded(project):
    output = project.run("train", "-e", "absent.txt", "-r", "run", status=255)
    assert output.count("absent.txt") == 1
    assert output.endswith("Execution status: FAIL\n")
    last = project.status("run")[-1]
    assert last["status"] == "FAILURE"
    assert "absent.txt" in last["message"]


def test_log_file_takes_all_but_the_last_line(project):
    for _ in range(2):
        output = project.run(
            "check", "-e", "demo_train.txt", "--spec_only", "--log_file", "a/b.log"
        )
        assert output == "Execution status: PASS\n"
    assert (project.folder / "a/b.log").read_text().count("is a valid experiment spec") == 2


def test_asking_for_a_gpu_never_falls_back_to_the_cpu(project):
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    output = project.run("train", "-e", "demo_train.txt", "-r", "run", "--gpus", "1", status=255)
    assert "--device cpu" in output


def test_every_published_spec_passes_the_check(template, shared):
    specs = sorted((shared / "corpus" / "specs").glob("*/*"))
    assert len(specs) == 51
    for spec in specs:
        template.run("check", "-e", spec, "--spec_only")
