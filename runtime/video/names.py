"""How users name a video, and how that name may be shown."""

import os
import re
from pathlib import Path

from ..errors import AlightError

SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".3gp"}

VideoLike = str | os.PathLike[str] | int


def is_camera(source: VideoLike) -> bool:
    """A USB camera's number or device, a CSI camera, or RTSP."""
    return isinstance(source, int) or bool(re.match(r"(?i)(csi|rtsps?)://|/dev/(video|v4l/)", os.fspath(source)))


def is_live(source: VideoLike) -> bool:
    """A camera, or any URL."""
    return is_camera(source) or bool(re.match(r"\w+://", str(source)))


def without_secrets(source: str) -> str:
    """Cameras take passwords before the host, in the query and in the path. None reaches a message."""
    if not (url := re.fullmatch(r"(.*?\b(?i:\w+:/(?=/)|(?:rtsps?|rtmps?|https?):)/?)(?:.*@)?(.*)", source, re.DOTALL)):
        return re.sub(r"^[^/:]+:[^/]*@(?=[\w.-]+(:\d+)?(/|$))", "…@", source)  # where the scheme was forgotten
    if "@" in source and re.search(r"[?=]", source.rpartition("@")[0]):  # the @ may be within such a password
        return f"{url[1]}…"
    return url[1] + re.sub(r"/[^/]*[?=].*|\?.*", "/…", url[2], flags=re.DOTALL)


def for_decoder(path: Path) -> str:
    """Absolute, or FFmpeg takes "12:30.mp4" for a protocol; and in UTF-8, or OpenCV crashes."""
    try:
        return str(path.absolute()).encode().decode()
    except UnicodeError:
        raise AlightError(f"The path of a video must be valid UTF-8, so rename {str(path.absolute())!a}.") from None
