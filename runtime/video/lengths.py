"""Whether a source has an end, and whether a file reached its own."""

import base64
import re
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .decoders import PATIENCE
from .names import VideoLike, is_camera, is_live

# The containers that state their length, and how much of it a sound file may not show: the frames back to a key frame
# in a clip that was trimmed without re-encoding, or sound that outlasts the picture.
HIDDEN = {".avi": 0.0} | dict.fromkeys((".mp4", ".m4v", ".mov", ".mkv", ".webm"), 0.1)
SEGMENT = re.compile(rb"\x18\x53\x80\x67\x01(?!\xff)(.{7})", re.DOTALL)  # of Matroska, with its size in bytes


def is_endless(source: VideoLike) -> bool | None:
    """None where only the decoder can tell. It takes a live MP4 for a short file, and a .ts file for a stream."""
    if is_camera(source) or not is_live(source):
        return is_camera(source)
    try:
        if (url := urlsplit(str(source))).scheme not in ("http", "https") or url.path.endswith((".m3u8", ".mpd")):
            return None
        request = urllib.request.Request(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl())
        if url.username:
            secret = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            return "Content-Length" not in response.headers or response.headers.get_content_maintype() == "multipart"
    except (OSError, ValueError, HTTPException):
        return None


def is_cut_short(source: VideoLike, stated: int | None, reached: float) -> bool:
    """`stated` and `reached` are in frames."""
    path = Path(urlsplit(str(source)).path if is_live(source) else str(source))
    if not is_live(source):
        with path.open("rb") as file:
            if segment := SEGMENT.search(file.read(128)):
                return path.stat().st_size < segment.end() + int.from_bytes(segment[1], "big")
    return reached < (stated or 0) * (1 - HIDDEN.get(path.suffix.lower(), 1)) - 2
