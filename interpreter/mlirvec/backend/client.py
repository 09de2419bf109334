"""The worker in which LLVM runs, as its parent sees it.

LLVM aborts on what it cannot compile, and compiled code checks nothing, so both stay away from the user's process.
"""

import os
import re
import subprocess
import threading
from typing import Any, Literal

from mlirvec.base.processes import Child, ChildEnded

_MOST_QUOTED = 200
_COMPLAINT = re.compile(r"(?:LLVM ERROR: |\berror: |: (?=Assertion `))(.*)")


class Rejected(Exception):
    """LLVM does not take the IR, and says why in the message. The worker goes on."""


class WorkerEnded(Exception):
    """The worker has gone. `complaint` is the gist of what it wrote on standard error, and may be empty."""

    def __init__(self, how: str, complaint: str = "") -> None:
        how_in_a_sentence = how[:1].lower() + how[1:]
        super().__init__(f"{how_in_a_sentence}: {complaint}" if complaint else how_in_a_sentence)
        self.how, self.complaint = how, complaint


def gist_of(output: str) -> str:
    """Picks from LLVM's output the one line that says what is wrong."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    telling = (match[1] for line in lines if (match := _COMPLAINT.search(line)))
    gist = next(telling, lines[0] if lines else "")
    return re.sub(r"^\S+:\d+:\d+: (in function \S+ .*?\): )?|0x[0-9a-f]{8,}: ", "", gist)[:_MOST_QUOTED]


class Worker:
    """It compiles either for a GPU or for this machine, since LLVM's options hold for a whole process.

    It loads LLVM while the caller goes on. Starting may raise `OSError`.
    """

    def __init__(self, machine: Literal["gpu", "host"]) -> None:
        # Some systems look for libraries in the working directory.
        self._child = Child("mlirvec.backend.worker.main", subprocess.PIPE, os.path.dirname(os.path.abspath(__file__)))
        self._complaints: list[bytes] = []
        self._listener = threading.Thread(target=self._note_complaints, daemon=True)
        self._listener.start()
        self._child.send(machine)

    def _note_complaints(self) -> None:
        assert self._child.process.stderr
        with self._child.process.stderr as stream:
            for line in stream:
                if len(self._complaints) < _MOST_QUOTED:
                    self._complaints.append(line)

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def is_running(self) -> bool:
        return self._child.process.poll() is None

    def forget_complaints(self) -> None:
        """What it has written so far will not be taken for the cause of its end."""
        self._complaints.clear()

    def tell(self, *command: object) -> None:
        self._child.send(command)

    def listen(self) -> Any:
        """Waits for the next answer. Raises `Rejected` or `WorkerEnded`."""
        try:
            answer = self._child.receive()
        except ChildEnded as ended:
            self._listener.join()
            raise WorkerEnded(str(ended), gist_of(b"".join(self._complaints).decode(errors="replace"))) from None
        if isinstance(answer, str):
            raise Rejected(answer)
        return answer

    def ask(self, *command: object) -> Any:
        self.tell(*command)
        return self.listen()

    def stop(self) -> None:
        self._child.stop()
        self._listener.join()
