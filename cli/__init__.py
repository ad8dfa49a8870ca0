"""The `alight` command: arguments and display. Each command imports what it needs, so that `--help` is quick."""

import logging
import os
import signal
import sys

from .commands import app

EXPORT_EXTRA = {
    "torch",
    "torchvision",
    "onnx",
    "onnx_ir",
    "onnxscript",
    "jinja2",
    "huggingface_hub",
    "scipy",
    "skimage",
}


def main() -> None:
    handler = logging.StreamHandler()
    logging.getLogger("alight").addHandler(handler)
    logging.getLogger("alight").setLevel(logging.INFO)
    logging.getLogger("alight").propagate = False
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that drafts are cleared away
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ModuleNotFoundError as error:
        if error.name not in EXPORT_EXTRA:
            raise
        _stop(f"This needs the export extra ({error}). In Alight's checkout, run: pip install '.[export]'", 2)
    except OSError as error:
        _stop(f"{error.strerror or error}: {error.filename}" if error.filename else str(error), 2)
    except Exception as error:
        from ..runtime.errors import AlightError, CheckFailed

        if not isinstance(error, AlightError):
            raise
        _stop(str(error), 1 if isinstance(error, CheckFailed) else 2)


def _stop(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
