"""The bytes of files, as the tools that users have would save them."""

import io
import json
import struct
import zipfile

import h5py
import numpy as np
import pytest


def npy(values, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, values, version)
    return buffer.getvalue()


def npz(save=np.savez, **arrays):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


def zip64(content):
    buffer = io.BytesIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("y.npy", content)
    assert b"PK\x06\x06" in buffer.getvalue()
    return buffer.getvalue()


def hdf5(arrays, attributes=(), **options):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name, values in arrays.items():
            if isinstance(values, h5py.ExternalLink | h5py.SoftLink):
                file[name] = values
            else:
                file.create_dataset(name, data=values, **options).attrs.update(attributes)
    return buffer.getvalue()


def safetensors(values, dtype, **changes):
    data = values.tobytes()
    tensor = {"dtype": dtype, "shape": values.shape, "data_offsets": [3, 3 + len(data)]}
    other = {"dtype": "U8", "shape": [3], "data_offsets": [0, 3]}
    header = json.dumps({"__metadata__": {}, "x": other, "y": tensor | changes}).encode()
    return struct.pack("<Q", len(header)) + header + b"abc" + data


def tensors(**arrays):
    header, data = {}, b""
    for name, values in arrays.items():
        ends = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": "F64", "shape": values.shape, "data_offsets": ends}
        data += values.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def arff(rows, attributes=("a numeric", "'b c' REAL", "d\tnumeric")):
    header = "".join(f"@Attribute {attribute}\n" for attribute in attributes)
    return f"% Bo's \"data\n@RELATION 'a: -C 3'\n\n{header}\n@DATA\n% rows\n".encode() + rows


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "")
    return buffer.getvalue()
