"""Python loads this on a stand-in board. It shows a Jetson's files, and breaks the agent at chosen steps."""

import errno
import os
import signal
import sys
from pathlib import Path

JETSON_FILES = {"/etc/nv_tegra_release", "/proc/device-tree/model"}
CHANGES = {"os.rename", "os.symlink", "os.mkdir", "os.remove", "shutil.rmtree", "subprocess.Popen"}


def redirected(method):
    def call(path, *arguments, **options):
        return method(Path(jetson, path.name) if str(path) in JETSON_FILES else path, *arguments, **options)

    return call


def break_at_a_new_step(event, arguments):
    """Once for each way in which the agent's code comes to change the disk or start a program."""
    if event not in CHANGES and not (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        return
    frame, callers = sys._getframe(1), []
    while frame:
        callers += [f"{frame.f_code.co_filename}:{frame.f_lineno}"] * frame.f_code.co_filename.startswith("board")
        frame = frame.f_back
    if callers and (step := f"{event} {' '.join(callers)}\n".encode()) not in os.pread(steps, 1 << 20, 0):
        os.write(steps, step)
        if os.environ["STANDIN_FAULT"] == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


if jetson := os.environ.get("STANDIN_JETSON"):
    Path.is_file, Path.read_text = redirected(Path.is_file), redirected(Path.read_text)
if "STANDIN_PACKAGES" in os.environ:  # as if the system had them
    sys.path.append(os.environ["STANDIN_PACKAGES"])
if "STANDIN_FAULT" in os.environ:
    steps = os.open(os.environ["STANDIN_STEPS"], os.O_RDWR | os.O_APPEND | os.O_CREAT)
    sys.addaudithook(break_at_a_new_step)
