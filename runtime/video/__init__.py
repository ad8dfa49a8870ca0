"""Frames from files, cameras and URLs, and frames into a file."""

from .lengths import is_endless
from .names import SUFFIXES, VideoLike, is_live, without_secrets
from .reader import Frame, Outage, Video
from .writer import CODECS, video_writer

__all__ = [
    "CODECS",
    "SUFFIXES",
    "Frame",
    "Outage",
    "Video",
    "VideoLike",
    "is_endless",
    "is_live",
    "video_writer",
    "without_secrets",
]
