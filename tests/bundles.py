"""Edits bundles as a faulty writer would: the hashes still match."""

import hashlib
import json
from contextlib import contextmanager


@contextmanager
def edited_json(path):
    document = json.loads(path.read_text())
    yield document
    path.write_text(json.dumps(document))


def rewrite(bundle, name, content):
    (bundle / name).write_bytes(content)
    with edited_json(bundle / "manifest.json") as manifest:
        manifest["files"][name] = hashlib.sha256(content).hexdigest()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
