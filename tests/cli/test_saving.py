"""`--save` and `--fix` lose nothing."""

import os
import pty
import resource
import subprocess
from functools import partial

import numpy as np
import pytest

from tests.support import SCRIPTS, command, started

IDENTITY = "func.func @f(%a: tensor<?xi32>) -> tensor<?xi32> {\n  return %a : tensor<?xi32>\n}\n"
OLD = (
    "func.func @f(%x: f32) -> vector<2xf32> {\n  %r = vector.splat %x : vector<2xf32>\n  return %r : vector<2xf32>\n}\n"
)
NEW = OLD.replace("splat %x : ", "broadcast %x : f32 to ")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.mlir").write_text(IDENTITY)
    (tmp_path / "old.mlir").write_text(OLD)
    return tmp_path


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def with_room_for(size):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    return {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}}


@pytest.mark.parametrize("target", ["f.mlir", "soft.npz", "hard.npz", "in.npz", "old.mlir"])
def test_save_overwrites_no_input_and_no_other_kind_of_file(folder, target):
    (folder / "lib.mlir").write_text("")
    np.savez("in.npz", a=[1])
    os.symlink("f.mlir", "soft.npz")
    os.link("lib.mlir", "hard.npz")
    before = files_in(folder)
    done = command("vector-eval", "f.mlir", "--link", "lib.mlir", "--arg", "@in.npz:a", "--save", target)
    assert (done.returncode, files_in(folder)) == (2, before) and "would overwrite" in done.stderr


def test_a_failed_save_keeps_the_old_archive_and_prints_the_result(folder):
    np.savez("r.npz", a=[1])
    before = files_in(folder)
    done = command("vector-eval", "f.mlir", "--arg", "iota:2000", "--save", "r.npz", **with_room_for(4000))
    assert (done.returncode, files_in(folder)) == (2, before)
    assert "cannot write it" in done.stderr and done.stdout.endswith("1999 )\n")


def test_what_is_too_large_to_print_is_saved(folder):
    call = ["vector-eval", "f.mlir", "--arg", "iota:20000", "--max-memory", "1", "--save", "r.npz"]
    done = command(*call)
    assert done.returncode == 1 and "--quiet" in done.stderr and np.load("r.npz")["result0"][-1] == 19999
    done = command(*call, "--quiet")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_names_in_an_archive_do_not_collide(folder):
    text = "func.func @f(%result0: memref<i8>, %x: i8) -> i8 {\n  return %x : i8\n}"
    command("vector-eval", "-", "--arg", "1", "--arg", "2", "--save", "r.npz", stdin=text)
    assert {name: int(array) for name, array in np.load("r.npz").items()} == {"result0": 2, "%result0": 1}


def test_a_terminal_gets_the_start_of_a_large_value(folder):
    ours, theirs = pty.openpty()
    with started("vector-eval", "f.mlir", "--arg", "iota:2000", stdout=theirs, stderr=subprocess.PIPE) as process:
        assert b"result0 has 2,000 elements" in process.stderr.read()
    assert os.read(ours, 4096).decode().strip() == "[" + ", ".join(map(str, range(64))) + ", …]"
    os.close(ours)
    os.close(theirs)


def test_fix_leaves_a_read_only_file(folder):
    os.chmod("old.mlir", 0o444)
    bound_by_modes = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    line = [*bound_by_modes, SCRIPTS / "vector-check", "--fix", "old.mlir"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "read-only" in done.stderr and (folder / "old.mlir").read_text() == OLD


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_fix_keeps_links_owner_and_mode_and_survives_a_full_disk(folder, link):
    link("old.mlir", "other.mlir")
    if os.geteuid() == 0:
        os.chown("old.mlir", 1234, 5678)
    os.chmod("old.mlir", 0o2664)
    old, before = os.stat("old.mlir"), files_in(folder)
    assert command("vector-check", "--fix", "other.mlir", **with_room_for(len(OLD) + 1)).returncode == 2
    assert files_in(folder) == before
    assert command("vector-check", "--fix", "other.mlir").returncode == 0
    new = os.stat("old.mlir")
    assert files_in(folder) == before | {"old.mlir": NEW.encode(), "other.mlir": NEW.encode()}
    assert os.path.samefile("old.mlir", "other.mlir")
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
