"""A gallery of ships on disk, to add chips to and to search."""

from .gallery import Gallery, Matches

__all__ = ["Gallery", "Matches"]
