"""Which files are meant by a list of files, folders and glob patterns."""

import glob
import logging
import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from shaperecall.errors import PictureError
from shaperecall.pictures.read import FilePath, page_count

Sources: TypeAlias = FilePath | Iterable[FilePath]

log = logging.getLogger(__name__)

# Left by operating systems, and never a user's picture.
_LITTER = {".ds_store", "thumbs.db", "desktop.ini", "__macosx"}
# Files that people think of as pictures, besides those with an image/* type. One that cannot be read is an error.
_PICTURE_SUFFIXES = {".pdf", ".eps", ".dxf", ".dwg", ".webp", ".jfif", ".jxl", ".dng", ".cr2", ".cr3", ".nef", ".arw"}
_TYPES = mimetypes.MimeTypes()  # Python's own table, so that every machine picks the same files
_NAMES_SHOWN = 5


def source_list(sources: Sources) -> Iterable[Path]:
    """One source or many, as paths. A generator stays lazy."""
    return map(_path, [sources] if isinstance(sources, str | os.PathLike) or not _is_list(sources) else sources)


def _is_list(sources: object) -> bool:
    return isinstance(sources, Iterable) and not isinstance(sources, bytes)


def _path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike) or source == "":  # Path("") would be the current folder
        got = "an empty name" if isinstance(source, str) else type(source).__name__
        raise PictureError(f"expected a file, a folder or a glob pattern, but got {got}")
    return Path(source)


def picture_files(
    sources: Sources, *, leave_out: Callable[[Path], bool] = lambda _: False, quiet: bool = False
) -> Iterator[Path]:
    """Yield the picture files among the sources, in the order given and by name within each folder.

    A file that is named is always yielded. Of those found in folders (at any depth) or by patterns, the ones that
    neither have a picture's extension nor open as a picture are logged as a warning and passed over, as are hidden
    folders. A source that holds no picture and a folder that cannot be listed are yielded themselves: `why_no_file`
    explains them.

    Parameters
    ----------
    sources : path, or iterable of paths
        Files, folders and glob patterns. A name that exists is never taken for a pattern.
    leave_out : callable, optional
        Says which further files in folders to pass over.
    quiet : bool
        Log nothing.

    Yields
    ------
    pathlib.Path
    """

    def among(paths: Iterable[Path], place: Path) -> Iterator[Path]:
        passed_over = []
        for path in paths:
            if is_litter(path) or _is_loop(path):
                continue
            if os.path.isdir(path) and not path.name.startswith("."):  # noqa: PTH112 (never raises)
                yield from inside(path)
            elif not leave_out(path) and could_be_picture(path):
                yield path
            else:
                passed_over.append(path.name)
        if passed_over and not quiet:
            _warn_passed_over(place, passed_over)

    def inside(folder: Path) -> Iterator[Path]:
        try:
            names = sorted(os.listdir(folder))  # noqa: PTH208 (names take a fifth of the memory of paths)
        except OSError:
            yield folder
            return
        yield from among((folder / name for name in names), folder)

    for source in source_list(sources):
        if os.path.isdir(source):  # noqa: PTH112
            found = inside(source)
        elif os.path.lexists(source):
            found = iter([source])
        else:
            found = among(_matches(source), source)
        yield next(found, source)
        yield from found


def _matches(pattern: Path) -> list[Path]:
    """Less those inside a folder that matches too, which would otherwise come twice."""
    matches = set(_expand(Path(), pattern.parts))
    return sorted(path for path in matches if matches.isdisjoint(path.parents))


def _expand(folder: Path, parts: tuple[str, ...]) -> Iterator[Path]:
    """The paths under a folder that match a pattern's parts. `glob` alone would go round and round a loop of links."""
    if not parts:
        yield folder
        return
    first, rest = parts[0], parts[1:]
    if first == "**":
        yield from _expand(folder, rest)
        first, rest = "*", parts if rest else ()
    for name in glob.iglob(first + os.sep * bool(rest), root_dir=folder):  # noqa: PTH207 (passes over hidden names)
        if not (glob.has_magic(first) and _is_loop(folder / name)):
            yield from _expand(folder / name, rest)


def _is_loop(path: Path) -> bool:
    """Whether this is a link to a folder that it lies in, or was reached through."""
    if not (os.path.islink(path) and os.path.isdir(path)):  # noqa: PTH112, PTH114 (never raise)
        return False
    above = Path(os.path.abspath(path)).parents  # noqa: PTH100 (takes out "..", and leaves links in)
    return any(folder.resolve().is_relative_to(path.resolve()) for folder in above)


def is_litter(path: Path) -> bool:
    """Whether an operating system left this file or folder, or it is one of our own drafts and journals."""
    return path.name.lower() in _LITTER or path.name.startswith(("._", ".shaperecall-"))


def could_be_picture(path: Path) -> bool:
    """Whether a file is named like a picture, or opens as one."""
    suffix = path.suffix.lower()
    if suffix in _PICTURE_SUFFIXES or _TYPES.types_map[True].get(suffix, "").startswith("image/"):
        return True
    try:
        page_count(path)
    except PictureError:
        return False
    return True


def why_no_file(path: Path) -> str | None:
    """Why something that `picture_files` yielded is not a file; None if it is one."""
    if os.path.isdir(path):  # noqa: PTH112
        return f"{path}: " + ("no pictures in this folder" if os.access(path, os.R_OK) else "permission denied")
    if not os.path.lexists(path) and glob.has_magic(str(path)):
        return f"{path}: no picture has this name or matches this pattern"
    return None


def _warn_passed_over(place: Path, names: list[str]) -> None:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    log.warning("%s: passed over %s%s", place, ", ".join(names[:_NAMES_SHOWN]), more)
