import errno
import os
import stat

import numpy as np
import pytest
from safetensors.numpy import save_file

from readability_lightning.runs.atomic import replacing, sync_folder, write_text


def failing(code):
    def fail(*args, **options):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture
def synced(monkeypatch):
    """The inodes that have been synced, with a mark at each rename."""
    log, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: log.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", lambda *paths: (log.append("renamed"), replace(*paths)))
    return log


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660), (0o077, 0o600)])
def test_weights_get_the_umask_alone_and_in_a_folder(umask, mode, tmp_path):
    before = os.umask(umask)
    try:
        with replacing(tmp_path / "alone") as draft:
            save_file({"a": np.ones(2)}, draft)
        with replacing(tmp_path / "model") as draft:
            (draft / "inner").mkdir(parents=True)
            save_file({"a": np.ones(2)}, draft / "inner/weights")
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*") if path.is_file()} == {mode}


def test_content_is_synced_before_the_rename_and_names_after_it(synced, tmp_path):
    model = tmp_path / "fold" / "model"
    with replacing(model) as draft:
        draft.mkdir()
        (draft / "weights").write_text("1")
    weights, folder, fold, run = (path.stat().st_ino for path in (model / "weights", model, model.parent, tmp_path))
    assert synced == [weights, folder, "renamed", fold, run]


def test_a_whole_folder_is_synced_but_for_its_locks(synced, tmp_path):
    (tmp_path / "logs").mkdir()
    for name in ("logs/events", "table.csv", ".lock"):
        (tmp_path / name).touch()
    sync_folder(tmp_path)
    assert set(synced) == {(tmp_path / name).stat().st_ino for name in ("", "logs", "logs/events", "table.csv")}


def test_a_file_system_without_permissions_or_syncing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "chmod", failing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    write_text(tmp_path / "a", "text")
    assert (tmp_path / "a").read_text() == "text"


def test_a_write_that_fails_only_when_synced_keeps_the_earlier_file(tmp_path, monkeypatch):
    write_text(tmp_path / "a", "earlier")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="No space"):
        write_text(tmp_path / "a", "later")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "earlier"}
