"""Frames from files, cameras and URLs, and frames into a file."""

from .names import SUFFIXES, VideoLike, is_camera, is_live, without_secrets
from .reader import Frame, Outage, Video
from .writer import CODECS, video_writer

__all__ = [
    "CODECS",
    "SUFFIXES",
    "Frame",
    "Outage",
    "Video",
    "VideoLike",
    "is_camera",
    "is_live",
    "video_writer",
    "without_secrets",
]
