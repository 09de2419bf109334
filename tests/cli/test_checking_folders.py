"""`vector-check` on many files."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support import EXAMPLES, children_of, command, is_running, started, wait_until

WRONG = "func.func @wrong() {\n  vector.print %n : f32\n  return\n}\n"
RIGHT = (EXAMPLES / "softmax.mlir").read_text()


def fill(folder, files, functions):
    text = "".join(RIGHT.replace("@", f"@f{number}") for number in range(functions))
    for number in range(files):
        (folder / f"{number:04}.mlir").write_text(WRONG + text)
    return folder


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("many"), 2000, 20)


@contextmanager
def checking(folder, stderr):
    """Once the workers are there."""
    with started("vector-check", "--jobs", "2", folder, stderr=stderr, start_new_session=True) as process:
        try:
            wait_until(lambda: len(children_of(process.pid)) == 2)
            yield process, children_of(process.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_directory_gives_its_mlir_files_by_name(tmp_path):
    for name in ("b.mlir", "a b/z.mlir", "a.mlir", "notes.txt", ".git/x.mlir", ".#a.mlir"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(WRONG)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.mlir")
    done = command("vector-check", "--json", ".", "notes.txt", cwd=tmp_path)
    assert [each["file"] for each in json.loads(done.stdout)] == ["./a.mlir", "./b.mlir", "./a b/z.mlir", "notes.txt"]
    assert (done.returncode, done.stderr) == (1, "")


def test_workers_give_what_one_process_gives_even_if_one_is_killed(tmp_path):
    fill(tmp_path, 30, 20)
    (tmp_path / "0007.mlir").write_bytes(b"ML\xefR")
    alone, together = (command("vector-check", "--jobs", jobs, tmp_path) for jobs in "12")
    assert (alone.returncode, alone.stderr.count(": error: ")) == (2, 30)
    assert (together.returncode, together.stderr) == (2, alone.stderr)
    with checking(tmp_path, subprocess.PIPE) as (process, workers):
        os.kill(workers[0], signal.SIGKILL)
        assert (process.stderr.read().decode(), process.wait()) == (alone.stderr, 2)


def test_one_large_file_is_shared_out_too(tmp_path):
    path = tmp_path / "large.mlir"
    path.write_text("".join((RIGHT + WRONG * (n % 100 == 0)).replace("@", f"@f{n}") for n in range(1500)))
    with started("vector-check", "--jobs", "2", path, stderr=subprocess.PIPE, text=True) as process:
        readers = []
        wait_until(lambda: readers.extend(children_of(process.pid)) or readers)
        together = process.communicate(timeout=120)[1]
    assert together.count(": error: ") == 15 and together == command("vector-check", "--jobs", "1", path).stderr
    wait_until(lambda: not any(map(is_running, readers)))


@pytest.mark.parametrize(("end", "status"), [("Ctrl-C", 130), ("kill", -signal.SIGKILL), ("closed pipe", 1)])
def test_no_worker_is_left(many, end, status):
    with checking(many, subprocess.PIPE) as (process, workers):
        process.stderr.readline()
        if end == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
            assert b"Traceback" not in process.stderr.read()
        else:
            process.kill() if end == "kill" else process.stderr.close()
        assert process.wait(60) == status
        wait_until(lambda: not any(map(is_running, workers)))


def test_a_terminal_shows_progress(many):
    reading, terminal = pty.openpty()
    with checking(many, terminal):
        shown = b""
        while not re.search(rb"\r\d+ of 2,000 files checked *\r +\r/", shown):
            shown += os.read(reading, 4096)
            assert b"1999.mlir" not in shown
    os.close(reading)
    os.close(terminal)


def test_a_name_for_standard_input_is_read_by_the_main_process(tmp_path):
    line = ["vector-check", "--jobs", "2", "/dev/stdin", fill(tmp_path, 30, 20)]
    with open(tmp_path / "0000.mlir") as file, started(*line, stdin=file, stderr=subprocess.PIPE, text=True) as process:
        errors = process.communicate(timeout=60)[1]
    assert errors.startswith("/dev/stdin:2:16: error: ") and errors.count(": error: ") == 31
