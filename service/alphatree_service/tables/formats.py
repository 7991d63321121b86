"""Tell a file's format from its content, and read its cells."""

from alphatree_service.tables.options import Source


def needs_isolation(source: Source) -> bool:
    """Whether reading could abort the process or take far more memory than the file's size. Cheap."""
    raise NotImplementedError
