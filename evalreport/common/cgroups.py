"""The memory that Linux lets this process use, which in a container is less than the machine reports."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """The limits, in bytes, of this process's control group and of each group above it."""
    groups = _groups()
    yield from _limits(MOUNT, groups.get("", "/"), "memory.max")
    yield from _limits(MOUNT / "memory", groups.get("memory", "/"), "memory.limit_in_bytes")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:
        return ""


def _groups() -> dict[str, str]:
    """Each controller's group. Version 2 has one group, under the empty name."""
    groups: dict[str, str] = {}
    for line in _text(MEMBERSHIPS).splitlines():
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), group)
    return groups


def _limits(mount: Path, group: str, file: str) -> Iterator[int]:
    steps = PurePosixPath(group).parts[1:]
    # A container may see its group's whole path, while only the end of that path is mounted.
    while steps and not mount.joinpath(*steps).is_dir():
        steps = steps[1:]
    for depth in range(len(steps) + 1):
        limit = _text(mount.joinpath(*steps[:depth], file))
        if limit.isdigit():
            yield int(limit)
