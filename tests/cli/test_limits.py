"""Just past each limit of docs/limits.md, the refusal is clear and takes little memory.

The times that these tests print are for scripts/bench/refusal_times.sh.
"""

import io
import json
import math
import os
import shutil
import struct
import sys
import zlib

import h5py
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image
from project import BIN, ROOT

MIB = 2**20
FORMATS = ROOT / "tests/data/formats"
PROGRAM = BIN / "detectnet_v2"
CONVERT = [PROGRAM, "dataset_convert", "-d", "demo_convert.txt", "-o", "again/demo"]
KERNEL = "model_weights/conv/conv/kernel:0"
DEEP_JSON = '{"a":' + "[" * 64 + "]" * 64 + "}"

# A child process inherits its parent's peak memory, so this small script starts the measured
# command.
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
sys.exit(status)
"""


def assert_refused(project, command, refusal):
    output = project.finish([sys.executable, "-Sc", MEASURE, *command], status=255)
    seconds, peak = map(float, output.splitlines()[-1].split())
    print(f"{seconds:.2f} s {peak / 1e6:4.0f} MB  {refusal}")
    assert refusal in output
    assert len(output) < 10_000
    assert peak < 1e9


def assert_model_refused(project, model, refusal):
    assert_refused(project, [PROGRAM, "export", "-m", model, "-o", "out.onnx"], refusal)


def assert_training_refused(project, refusal, settings=None):
    assert_refused(project, project.command("train", "-r", "run", settings=settings), refusal)


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def with_record_checksum(data):
    crc = crc32c(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(**fields):
    """Encodes a protobuf message. Each keyword gives a field's number: f1=7, f2=b"text"."""
    return b"".join(
        varint(int(name[1:]) << 3) + varint(value)
        if isinstance(value, int)
        else varint(int(name[1:]) << 3 | 2) + varint(len(value)) + value
        for name, value in fields.items()
    )


def test_a_spec(project):
    spec = project.folder / "big.txt"
    for text, limit in [("#" * (4 * MIB + 1), "4 MiB"), ("a {" * 65 + "}" * 65, "64 levels")]:
        spec.write_text(text)
        assert_refused(project, [PROGRAM, "check", "-e", spec], f"limit of {limit}")


def test_an_image(project):
    small = io.BytesIO()
    Image.new("L", (1, 1)).save(small, "PNG")
    header = b"IHDR" + struct.pack(">II", 16_000, 8_001) + small.getvalue()[24:29]
    image = project.folder / "data/images/000003.png"
    checksum = struct.pack(">I", zlib.crc32(header))
    image.write_bytes(small.getvalue()[:12] + header + checksum + small.getvalue()[33:])
    assert_refused(project, CONVERT, "16000x8001 is more than the limit of 128 megapixels")
    image.write_bytes(small.getvalue())
    os.truncate(image, 1024 * MIB + 1)
    assert_refused(project, CONVERT, "limit of 1024 MiB")


def test_kitti_labels(project):
    labels = project.folder / "data/labels/000003.txt"
    for text, limit in [
        ("disc 0 0 0 1 1 9 9 0 0 0 0 0 0 0\n" * 10_001, "10000 a frame"),
        (" " * (16 * MIB + 1), "16 MiB"),
        ("n" * 256 + " 0 0 0 1 1 9 9 0 0 0 0 0 0 0", "255 bytes"),
    ]:
        labels.write_text(text)
        assert_refused(project, CONVERT, f"limit of {limit}")


def test_coco_labels(project):
    (project.folder / "demo_convert.txt").write_text(
        'coco_config { root_directory_path: "data" img_dir_names: "images" '
        'annotation_files: "coco.json" num_partitions: 1 num_shards: 1 }'
    )
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8]}
    crowded = {
        "categories": [{"id": 1, "name": "disc"}],
        "images": [{"id": 1, "file_name": "000003.png", "width": 128, "height": 96}],
        "annotations": [box | {"id": number} for number in range(10_001)],
    }
    too_deep = '{"a":' + "[" * 65 + "0" + "]" * 65 + "}"
    for text, refusal in [(json.dumps(crowded), "limit of 10000 a frame"), (too_deep, "64 levels")]:
        (project.folder / "data/coco.json").write_text(text)
        assert_refused(project, CONVERT, refusal)


def test_a_record(project):
    shard = max((project.folder / "records").glob("demo-fold-001*"))
    shard.write_bytes(with_record_checksum(struct.pack("<Q", 64 * MIB + 1)))
    os.truncate(shard, 65 * MIB)
    assert_training_refused(project, "limit of 64 MiB")

    features = {
        b"frame/id": message(f1=message(f1=b"images/000003")),
        b"frame/width": message(f3=message(f1=128)),
        b"frame/height": message(f3=message(f1=96)),
        b"target/object_class": message(f1=message(f1=b"disc") * 10_001),
    }
    entries = (message(f1=message(f1=key, f2=value)) for key, value in features.items())
    example = message(f1=b"".join(entries))
    shard.write_bytes(
        b"".join(map(with_record_checksum, [struct.pack("<Q", len(example)), example]))
    )
    assert_training_refused(project, "10001 boxes, more than the limit")


@pytest.fixture
def keras(project):
    """A copy of a small Keras model file, for a test to damage."""
    return shutil.copy(FORMATS / "model_v1.hdf5", project.folder / "model.hdf5")


def test_the_size_of_a_model_file(project, keras):
    os.truncate(keras, 2048 * MIB + 1)
    assert_model_refused(project, keras, "limit of 2048 MiB")
    exported = shutil.copy(FORMATS / "model_v1.onnx", project.folder / "model.onnx")
    os.truncate(exported, 1024 * MIB + 1)
    assert_model_refused(project, exported, "limit of 1024 MiB")


def test_what_keras_json_declares(project, keras):
    with h5py.File(keras) as file:
        sound = file.attrs["model_config"]

    def changed(image=(1, 16, 32), name="conv", more_layers=0, **options):
        model = json.loads(sound)
        layers = model["config"]["layers"]
        layers[0]["config"]["batch_input_shape"] = [None, *image]
        layers[1]["config"] |= options
        layers[1]["name"] = name
        layers += [layers[3] | {"name": f"{n:0256}"} for n in range(more_layers)]
        return json.dumps(model)

    for text, refusal in [
        (changed(filters=16_385), "filters 16385, and only 1 to 16384"),
        (changed(image=(1, 16, 16_385)), "16385], and only 1 to 16384"),
        (changed(kernel_size=[65, 65]), "only 1 to 64"),
        (changed(strides=[65, 65]), "only 1 to 64"),
        (changed(image=(1, 16_384, 16_384), filters=33), "past the limit of 2147483648"),
        (changed(kernel_size=[64, 64], filters=1025), "limit of 4194304 for a file of"),
        (changed(name="n" * 257), "limit of 256 bytes"),
        (changed(more_layers=9_991), "10001 layers, past the limit"),
        (DEEP_JSON, "limit of 64 levels"),
        (" " * (16 * MIB + 1), "limit of 16 MiB"),
    ]:
        with h5py.File(keras, "r+") as file:
            file.attrs["model_config"] = text
        assert_model_refused(project, keras, refusal)


def test_what_hdf5_declares(project, keras):
    def replace_kernel(shape, **storage):
        with h5py.File(keras, "r+") as file:
            del file[KERNEL]
            file.create_dataset(KERNEL, shape, "f4", **storage)

    for shape, storage, refusal in [
        ((2**22 + 1,), {}, "limit of 4194304 for a file of"),
        ((2**20,), {"chunks": (1,)}, "far too small or too large"),
        ((8,), {"chunks": (2**29,), "maxshape": (None,)}, "far too small or too large"),
        ((8,), {"external": "values.bin"}, "in another file"),
    ]:
        replace_kernel(shape, **storage)
        assert_model_refused(project, keras, refusal)

    replace_kernel((2**28,))
    os.truncate(keras, 1025 * MIB)
    assert_model_refused(project, keras, "past the limit of 268435456")


def test_a_damaged_length_of_an_hdf5_text(project, keras):
    """HDF5 would allocate and zero 4 GB for this string before noticing its length is wrong."""
    with h5py.File(keras) as file:
        length = len(file.attrs["model_config"].encode())
    sound = keras.read_bytes()
    at = sound.index(struct.pack("<I", length), sound.index(b"model_config\0"))
    keras.write_bytes(sound[: at + 3] + b"\xff" + sound[at + 4 :])
    assert_model_refused(project, keras, "model_config takes the file's texts past the limit")


def test_what_onnx_declares(project):
    def chain(operation, count, *constants, name="{}"):
        """Returns `count` ONNX nodes in a chain, the first of which reads the input image."""
        return [
            helper.make_node(operation, [f"t{n}", *constants], [f"t{n + 1}"], name.format(n))
            for n in range(count)
        ]

    def save(nodes, channels=3, side=16, **constants):
        ends = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes[-2:]]
        shape = [1, channels, side, side]
        image = helper.make_tensor_value_info("t0", onnx.TensorProto.FLOAT, shape)
        tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        graph = helper.make_graph(nodes, "", [image], ends, tensors)
        return helper.make_model(graph).SerializeToString()

    wide = {"widen": np.ones((256, 3, 1, 1), "f4"), "one": np.float32(1)}
    wide["kernel"] = np.ones((256, 256, 1, 1), "f4")
    widen = chain("Conv", 1, "widen")
    for content, refusal in [
        (save(chain("Relu", 2), side=16_385), "past the limit of 16384"),
        (save(chain("Relu", 10_000, name="{:0256}")), "more layers than the limit of 10000"),
        (save(widen + chain("Conv", 66, "kernel")[1:], **wide), "limit of 4194304 for a file of"),
        (save(widen + chain("Add", 17_000, "one")[1:], **wide), "over and over"),
        (message(f1=7, f7=message(f1=b"") * 999_999), "more fields than the limit of 1000000"),
    ]:
        (project.folder / "model.onnx").write_bytes(content)
        assert_model_refused(project, "model.onnx", refusal)


def test_what_safetensors_declares(project):
    def header_of(count, shape):
        entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * math.prod(shape)]}
        return json.dumps({str(number): entry for number in range(count)})

    file = project.folder / "model.safetensors"
    for header, data_bytes, refusal in [
        (header_of(1, [1]), 2048 * MIB, "limit of 2048 MiB"),
        (header_of(1, [2**28 + 1]), 1025 * MIB, "past the limit of 268435456"),
        (header_of(65, [2**16]), 2**18, "limit of 4194304 for a file of"),
        ("{" + " " * 16 * MIB, 0, "limit of 16 MiB"),
        (DEEP_JSON, 0, "limit of 64 levels"),
    ]:
        file.write_bytes(struct.pack("<Q", len(header)) + header.encode())
        os.truncate(file, 8 + len(header) + data_bytes)
        assert_training_refused(project, refusal, {"model_config.pretrained_model_file": file})


def test_what_a_checkpoint_declares(project):
    file = project.folder / "run/checkpoints/step-1.ckpt"
    file.parent.mkdir(parents=True)
    image = message(f1=b"image", f10=message(f1=3, f2=64, f3=64))
    for filters, window, refusal in [
        (16_385, 1, "only 1 to 16384"),
        (1, 65, "only 1 to 64"),
        (342, 64, "limit of 4194304 for a file of"),
    ]:
        kind = message(f1=filters, f2=message(f1=window, f2=1), f4=b"relu")
        conv = message(f1=b"conv", f2=b"image", f11=kind)
        content = b"DNV2CKPT\1\0\0\0" + message(f5=image) + message(f5=conv)
        file.write_bytes(content + struct.pack("<I", crc32c(content)))
        assert_training_refused(project, refusal)
    os.truncate(file, 2048 * MIB + 1)
    assert_training_refused(project, "limit of 2048 MiB")


def test_what_a_tensorfile_declares(project, keras):
    with h5py.File(keras, "r+") as file:
        del file.attrs["dnv2_spec"]
    command = [PROGRAM, "export", "-m", keras, "--data_type", "int8", "--cal_data_file", "frames"]
    for shape, refusal in [
        ((1, 1, 16, 16_385), "each number may be 1 to 16384"),
        ((1, 9, 16_384, 16_384), "limit of 2147483648 values"),
        ((16_384, 1, 16, 32), "far too small or too large"),
    ]:
        with h5py.File(project.folder / "frames", "w") as file:
            file.attrs.update(count=1, shape=shape)
            batch = "_tensorfile_array_key__0/_tensorfile_array_key_"
            file.create_dataset(batch, shape, "f4", chunks=(1, 1, 1, 1))
        assert_refused(project, [*command, "--device", "cpu"], refusal)
