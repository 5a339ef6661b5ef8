"""A model that we read and write again must look, to h5py, like the one that Keras wrote."""

import json
import shutil

import h5py
import numpy as np
import pytest

OUR_ATTRIBUTES = {"dnv2_format_version", "dnv2_class_names", "dnv2_spec"}


@pytest.fixture
def fixture(data):
    return data / "vectors" / "keras" / "resnet18_pruned.hdf5"


@pytest.fixture
def rewrite(run_tool, tmp_path):
    def run(source):
        run_tool("rewrite_hdf5", source, tmp_path / "ours.hdf5")
        return tmp_path / "ours.hdf5"

    return run


def attribute_types(node):
    """Returns the shape and the serialised HDF5 type of each attribute."""
    attributes = {name: node.attrs.get_id(name) for name in set(node.attrs) - OUR_ATTRIBUTES}
    return {name: (it.shape, it.get_type().encode()) for name, it in attributes.items()}


def config_of(file):
    return json.loads(file.attrs["model_config"])


def weights_of(layer):
    return [layer[name] for name in layer.attrs["weight_names"]]


def storage_of(dataset):
    layout = dataset.id.get_create_plist().get_layout()
    return dataset.name.rsplit("/")[-1], dataset.shape, dataset.dtype.str, layout


def test_the_file_has_the_oldest_superblock(fixture, rewrite):
    # The first 16 bytes are the signature, the superblock's version numbers and the offset sizes.
    assert rewrite(fixture).read_bytes()[:16] == fixture.read_bytes()[:16]


def test_attributes_have_the_types_and_values_of_tao(fixture, rewrite):
    with h5py.File(fixture) as tao, h5py.File(rewrite(fixture)) as ours:
        assert set(ours.attrs) - set(tao.attrs) == OUR_ATTRIBUTES
        assert ours.attrs["dnv2_format_version"] == 1
        for group in ("/", "model_weights"):
            assert list(ours[group]) == list(tao[group])
            assert attribute_types(ours[group]) == attribute_types(tao[group])
            for name in set(tao[group].attrs) - {"model_config"}:
                np.testing.assert_array_equal(ours[group].attrs[name], tao[group].attrs[name])


def test_the_layer_json_is_that_of_tao(fixture, rewrite):
    with h5py.File(fixture) as tao, h5py.File(rewrite(fixture)) as ours:
        assert config_of(ours) == config_of(tao)


def test_weights_are_stored_as_tao_stores_them(fixture, rewrite):
    with h5py.File(fixture) as tao, h5py.File(rewrite(fixture)) as ours:
        for name, theirs in tao["model_weights"].items():
            layer = ours["model_weights"][name]
            assert layer.attrs["weight_names"].dtype.kind == theirs.attrs["weight_names"].dtype.kind
            for got, want in zip(weights_of(layer), weights_of(theirs), strict=True):
                assert storage_of(got) == storage_of(want)
                np.testing.assert_array_equal(got, want)


def test_no_object_has_a_timestamp(fixture, rewrite):
    with h5py.File(rewrite(fixture)) as ours:
        nodes = [ours["/"]]
        ours.visititems(lambda _, node: nodes.append(node))
        times = [h5py.h5o.get_info(node.id) for node in nodes]
        assert {(it.atime, it.btime, it.ctime, it.mtime) for it in times} == {(0, 0, 0, 0)}


def insert_activations(file, names):
    """Puts a chain of layers before the heads, and lists the layers as h5py 3 does."""
    config = config_of(file)
    *layers, boxes, coverage = config["config"]["layers"]
    for name in names:
        layers.append(
            {
                "name": name,
                "class_name": "Activation",
                "config": {"name": name, "trainable": True, "activation": "relu"},
                "inbound_nodes": [[[layers[-1]["name"], 0, 0, {}]]],
            }
        )
        file["model_weights"].create_group(name).attrs["weight_names"] = []
    for head in (boxes, coverage):
        head["inbound_nodes"] = [[[names[-1], 0, 0, {}]]]
    config["config"]["layers"] = [*layers, boxes, coverage]
    file.attrs["model_config"] = json.dumps(config)
    file["model_weights"].attrs["layer_names"] = [it["name"] for it in config["config"]["layers"]]
    return config


def test_a_long_model_has_split_names_and_a_whole_config(fixture, rewrite, tmp_path):
    long_model = shutil.copyfile(fixture, tmp_path / "long.hdf5")
    with h5py.File(long_model, "r+") as file:
        config = insert_activations(file, [f"relu_{n:095}" for n in range(701)])
    names = np.array([layer["name"] for layer in config["config"]["layers"]], dtype="S")

    with h5py.File(rewrite(long_model)) as ours:
        assert len(ours.attrs["model_config"]) > 64 * 1024
        assert config_of(ours) == config
        attributes = ours["model_weights"].attrs
        assert set(attributes) == {"backend", "keras_version", "layer_names0", "layer_names1"}
        for part, want in enumerate(np.array_split(names, 2)):
            np.testing.assert_array_equal(attributes[f"layer_names{part}"], want)
