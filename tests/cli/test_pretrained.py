"""pretrained_model_file: damaged files, a mock of the hub, and training from ONNX."""

import hashlib
import json
import re
import shutil
import signal
import socket
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pytest
import safetensors.numpy
from project import BUILD, EPOCHS, ROOT, read_until, read_weights

FILE = "model_config.pretrained_model_file"
ADDRESS = "hf://lab/tiny.v1"
COMMIT = "0123456789abcdef" * 2 + "01234567"
TENSORS = {
    "conv1.weight": np.full((64, 3, 7, 7), 0.01, np.float32),
    "layer1.0.conv1.weight": np.full((64, 64, 3, 3), 0.02, np.float32),
}
WEIGHTS = safetensors.numpy.save(TENSORS)
# Exit statuses for a user's mistake and for any other failure. A launcher restarts only the latter.
MISTAKE, FAILURE = 65, 255


def load(project, source, *settings, status=0):
    """Builds the starting network into start.hdf5, without training it."""
    command = [BUILD / "tests/initial_model", "demo_train.txt", "start.hdf5", f"{FILE}={source}"]
    return project.finish([*command, *settings], status)


def with_header(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def one_tensor(**entry):
    return with_header(
        {"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8], **entry}}, bytes(8)
    )


BAD_FILES = {
    "cut in the data": (WEIGHTS[:-1], "cut short at"),
    "cut in the header": (WEIGHTS[:30], "cut short at 30 bytes"),
    "garbled header": (WEIGHTS[:9] + b"?" + WEIGHTS[10:], "header is damaged"),
    "other shape": (one_tensor(shape=[2**30, 2**30]), "do not fit its shape"),
    "negative shape": (one_tensor(shape=[-1, -2]), "do not fit its shape"),
    "reversed offsets": (one_tensor(data_offsets=[8, 0]), "do not fit its shape"),
    "no offsets": (one_tensor(data_offsets=None), "header is damaged"),
    "other network": (one_tensor(), "not a ResNet of timm or torchvision"),
    "diverged": (safetensors.numpy.save({"a": np.float32([np.nan])}), "a holds NaN"),
    "other widths": (
        safetensors.numpy.save({"layer1.0.conv1.weight": np.ones((5, 5, 1, 1), np.float32)}),
        "no layer of weights.pth fits",
    ),
    "pickle": (b"PK\3\4" + bytes(100), "PyTorch pickle"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_an_unusable_file_is_explained(project, case):
    content, named = BAD_FILES[case]
    (project.folder / "weights.pth").write_bytes(content)
    output = load(project, "weights.pth", status=MISTAKE)
    assert named in output
    assert "weights.pth" in output.splitlines()[-1]


def test_a_keras_classifier_stored_as_weights_alone_loads(project):
    kernel = np.full((7, 7, 3, 64), 0.5, np.float32)
    with h5py.File(project.folder / "classifier.h5", "w") as file:
        file.attrs["layer_names"] = np.array([b"conv1", b"flatten", b"predictions"])
        for name, values in (
            ("conv1", [kernel]),
            ("flatten", []),
            ("predictions", [np.ones((9, 2))]),
        ):
            file.create_group(name).attrs["weight_names"] = np.array([b"k:0"] * len(values))
            for tensor in values:
                file[name]["k:0"] = tensor
    assert "no place for them (1): predictions" in load(project, "classifier.h5")
    assert (read_weights(project.folder / "start.hdf5")["conv1/kernel:0"] == kernel).all()


@pytest.mark.parametrize("missing", [["output_cov"], ["output_cov", "output_bbox"]])
def test_missing_heads_are_added_if_that_is_allowed(slim, missing):
    path = shutil.copy(slim.settings[FILE], slim.folder / "backbone.hdf5")
    with h5py.File(path, "r+") as file:
        model = json.loads(file.attrs["model_config"])
        model["config"]["layers"] = [
            it for it in model["config"]["layers"] if it["name"] not in missing
        ]
        file.attrs["model_config"] = json.dumps(model)
    graph = "model_config.load_graph=true"
    assert "has no layer output_cov" in load(slim, path, graph, status=MISTAKE)
    output = load(slim, path, graph, "model_config.allow_loaded_model_modification=true")
    assert output.count("a new one starts untrained") == len(missing)
    assert read_weights(slim.folder / "start.hdf5")["output_cov/kernel:0"].shape == (1, 1, 56, 3)


class Server(ThreadingHTTPServer):
    """Answers each GET with `answer(handler)`, and lists the paths and tokens that it saw."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(handler):
                self.requests.append((handler.path, handler.headers["Authorization"]))
                self.answer(handler)

            def do_HEAD(handler):
                self.head_answer(handler)

            def log_message(handler, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.head_answer, self.requests = answer, reply(), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


def reply(status=200, body=b"", pause=0, **headers):
    def answer(handler):
        handler.send_response(status)
        for name, value in {"content_length": len(body), **headers}.items():
            handler.send_header(name.replace("_", "-").title(), value)
        handler.end_headers()
        time.sleep(pause)
        handler.wfile.write(body)

    return answer


@pytest.fixture
def hub(project):
    """A mock hub that, like the real one, redirects to another server for the file's bytes."""
    store = Server(reply(body=WEIGHTS))
    hub = Server(reply(302, location=f"{store.url}/blob", x_repo_commit=COMMIT))
    hub.store, hub.cache = store, project.folder / "hf/hub"
    project.environment = {
        **{
            name: value
            for name, value in project.environment.items()
            if not name.startswith(("HF_", "HUGGING")) and not name.lower().endswith("_proxy")
        },
        "HF_ENDPOINT": hub.url + "/",
        "HF_HOME": str(project.folder / "hf"),
    }
    yield hub
    for server in (hub, store):
        server.shutdown()
        server.server_close()


def test_a_download_goes_once_into_the_hubs_usual_cache(project, hub):
    project.environment["HF_TOKEN"] = "made-up-token"
    assert "made-up-token" not in load(project, ADDRESS)
    assert hub.requests == [("/lab/tiny.v1/resolve/main/model.safetensors", "Bearer made-up-token")]
    assert hub.store.requests == [("/blob", None)]
    repository = hub.cache / "models--lab--tiny.v1"
    assert (repository / "refs/main").read_text() == COMMIT
    assert [path.read_bytes() for path in (repository / "snapshots" / COMMIT).iterdir()] == [
        WEIGHTS
    ]

    load(project, f"{ADDRESS}@{COMMIT}")
    project.environment["HF_HUB_OFFLINE"] = "TRUE"
    assert "Loaded 2 of" in load(project, ADDRESS)
    assert "HF_HUB_OFFLINE" in load(project, "hf://lab/other", status=MISTAKE)
    assert "leave out load_graph" in load(
        project, ADDRESS, "model_config.load_graph=true", status=MISTAKE
    )
    assert len(hub.requests) == 1


def test_init_names_pretrained_weights_only_if_it_has_them(project, hub):
    def spec_of(*flags):
        project.log = project.run("init", "--data", "data", "-o", "out", "--force", *flags)
        return (project.folder / "out/train.txt").read_text()

    from_scratch = spec_of("--from_scratch")
    assert "pyramid_small" in from_scratch and "hf://" not in from_scratch
    assert "recipe: MODERN" not in spec_of("--recipe", "tao")
    assert not hub.requests

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        project.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert spec_of() == from_scratch
    assert "cannot be had, so the spec trains from scratch" in project.log

    project.environment["HF_ENDPOINT"] = hub.url
    assert 'pretrained_model_file: "hf://timm/mobilenetv4_conv_small' in spec_of()
    assert "from ImageNet's weights" in project.log
    assert "hf://" in spec_of()
    assert len(hub.requests) == 1


def test_a_revision_a_file_a_cache_and_a_token_file_can_be_named(project, hub):
    (project.folder / "hf").mkdir()
    (project.folder / "hf/token").write_text("from-a-file\n")
    project.environment["HF_HUB_CACHE"] = "elsewhere"
    load(project, f"{ADDRESS}@v2/a/b.safetensors")
    assert hub.requests == [("/lab/tiny.v1/resolve/v2/a/b.safetensors", "Bearer from-a-file")]
    assert (project.folder / "elsewhere/models--lab--tiny.v1/refs/v2").exists()
    for address in ("hf://resnet18", "hf://lab/a b", "hf://lab/a/../b", "hf://lab/a/b/"):
        assert "not of the form" in load(project, address, status=MISTAKE)


def test_a_mirror_may_name_the_commit_only_in_answer_to_head(project, hub):
    hub.answer, hub.head_answer = reply(body=WEIGHTS), reply(x_repo_commit=COMMIT)
    load(project, ADDRESS)
    assert (hub.cache / "models--lab--tiny.v1/refs/main").read_text() == COMMIT


@pytest.mark.parametrize(
    ("answer", "status", "named"),
    [
        (reply(401), MISTAKE, "Check the spelling"),
        (reply(503), FAILURE, "HTTP 503"),
        (reply(body=b"<html>Please log in"), FAILURE, "not a hub's"),
        (reply(body=b"ab", content_length=9, x_repo_commit=COMMIT), FAILURE, "cannot download"),
        (reply(body=b"ab", x_linked_size=9, x_repo_commit=COMMIT), FAILURE, "2 of 9 bytes"),
        (reply(body=b"ab", x_linked_etag="0" * 64, x_repo_commit=COMMIT), FAILURE, "SHA-256"),
        (reply(content_length=2**40), MISTAKE, "limit of 2048 MiB"),
    ],
)
def test_a_failed_download_leaves_nothing_in_the_cache(project, hub, answer, status, named):
    hub.answer = answer
    assert named in load(project, ADDRESS, status=status)
    assert not list(hub.cache.glob("models--*"))


@pytest.mark.parametrize(
    "fault",
    [reply(429), reply(502), reply(body=b"ab", content_length=9), reply(body=WEIGHTS[::-1])],
)
def test_a_download_is_tried_again_until_it_has_the_hubs_checksum(project, hub, fault):
    tag = f'"{hashlib.sha256(WEIGHTS).hexdigest()}"'
    hub.answer = reply(302, location=hub.store.url, x_repo_commit=COMMIT, x_linked_etag=tag)
    answers = [fault, reply(body=WEIGHTS)]
    hub.store.answer = lambda handler: answers.pop(0)(handler)
    assert "trying again" in load(project, ADDRESS)
    assert [path.read_bytes() for path in hub.cache.glob("*/snapshots/*/*")] == [WEIGHTS]


def test_a_silent_hub_ends_in_a_timeout_or_at_a_signal(project, hub):
    over = threading.Event()
    hub.answer = lambda _: over.wait(60)
    with project.start("-r", "run", settings={FILE: ADDRESS}) as process:
        read_until(process, "Downloading")
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 128 + signal.SIGTERM
    project.environment["HF_HUB_DOWNLOAD_TIMEOUT"] = "1"
    assert "cannot download" in load(project, ADDRESS, status=FAILURE)
    over.set()


def test_ranks_share_one_slow_download_and_resume_frozen_without_it(project, hub):
    hub.store.answer = reply(body=WEIGHTS, pause=4)
    project.settings.update({FILE: ADDRESS, "model_config.freeze_pretrained_layers": "true"})
    project.train("-r", "run", "-np", "2", "--stall_timeout", "3", settings={EPOCHS: 1})
    assert len(hub.requests) == 1

    shutil.rmtree(hub.cache)
    project.train("-r", "run", settings={EPOCHS: 2})
    assert len(hub.requests) == 1
    kernel = read_weights(project.model("run"))["block_1a_conv_1/kernel:0"]
    assert (kernel == np.float32(0.02)).all()


@pytest.mark.parametrize("style", ["scale_and_shift", "folded"])
def test_an_onnx_detector_is_retrained_for_other_images(project, style):
    project.settings.update(
        {
            FILE: ROOT / f"tests/data/tf2onnx/{style}.onnx",
            "model_config.load_graph": "true",
            "model_config.allow_loaded_model_modification": "true",
            "augmentation_config.preprocessing.output_image_channel": 1,
        }
    )
    assert "will run at the spec's 48x32" in project.train("-r", "run", settings={EPOCHS: 1})
    assert "Resuming" in project.train("-r", "run")
    assert read_weights(project.model("run"))["conv1/kernel:0"].shape == (7, 7, 1, 6)


def test_an_export_starts_a_backbone_with_the_same_features(trained, project):
    project.run("export", "-m", trained.model, "-o", "folded.onnx")
    output = load(project, "folded.onnx")
    assert "Loaded 13 of the backbone's 26 layers" in output
    assert "no statistics for 13 batch norms" in output

    with h5py.File(project.folder / "start.hdf5", "r+") as file:
        for name, values in read_weights(trained.model).items():
            if name.startswith("output_"):
                file["model_weights"][name.partition("/")[0]][name][()] = values
    costs = [
        float(re.findall(r"Validation cost: (\S+)", project.evaluate("-m", model))[0])
        for model in (trained.model, "start.hdf5")
    ]
    assert costs[1] == pytest.approx(costs[0], abs=2e-6)
