"""Writes records as docs/file-formats.md describes them, without the program's own converter."""

import struct

DIFFICULT, CROWD = 1, 2


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number, content):
    """Returns a length-delimited protobuf field."""
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def texts(values):
    return field(1, b"".join(field(1, value.encode()) for value in values))


def floats(values):
    return field(2, field(1, struct.pack(f"<{len(values)}f", *values)))


def integers(values):
    return field(3, field(1, b"".join(map(varint, values))))


def checksum(content):
    """Returns TFRecord's masked CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def record(name, size, objects):
    """Returns one frame's record. Each object is a class, a box, and 0, DIFFICULT or CROWD."""
    features = {
        "frame/id": texts([name]),
        "frame/width": integers([size[0]]),
        "frame/height": integers([size[1]]),
        "target/object_class": texts([it[0] for it in objects]),
    }
    for i, corner in enumerate(["x1", "y1", "x2", "y2"]):
        features[f"target/coordinates_{corner}"] = floats([it[1][i] for it in objects])
    features["target/ignored"] = integers([it[2] for it in objects])
    entries = (field(1, key.encode()) + field(2, value) for key, value in features.items())
    payload = field(1, b"".join(field(1, entry) for entry in entries))
    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)
