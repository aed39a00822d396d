"""Writing a user's file."""

import os
import shutil
import uuid
from os import PathLike
from pathlib import Path


def write_whole(path: str | PathLike[str], text: str) -> None:
    """Write UTF-8 so that a file is replaced whole or not at all. A pipe is just written to."""
    data, given = text.encode("utf-8"), Path(path)
    if given.exists() and not given.is_file():
        given.write_bytes(data)
        return
    target = given.resolve()  # Write through a link, and keep the link.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    # Replacing a file needs no right to write to it, and the superuser has every right.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(f"Cannot write {path}: the file is read-only.")
    draft = target.with_name(f".{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
