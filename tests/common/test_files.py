import errno
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalreport import evaluate
from evalreport.common.files import temporary_folder, undo, undone_on_failure, write_together
from tests.support import binary


def test_a_file_that_is_open_in_a_viewer_is_named_and_nothing_is_replaced(monkeypatch):
    replace = Path.replace

    def as_on_windows(draft, path):
        if path.suffix == ".pdf":
            raise PermissionError(errno.EACCES, "Access is denied", str(draft))
        return replace(draft, path)

    for name in ("r.html", "r.pdf"):
        Path(name).write_text("earlier", encoding="utf-8")
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(PermissionError, match=r"open in another program.*r\.pdf"):
        write_together({Path(name): b"new" for name in ("r.html", "r.xml", "r.pdf", "r.json")})
    assert {path.name: path.read_text("utf-8") for path in Path().iterdir()} == {
        "r.html": "earlier",
        "r.pdf": "earlier",
    }


def test_a_temporary_folder_with_no_room_for_the_pdf_is_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(OSError, match=r"temporary folder \(TMPDIR") as raised:
        evaluate(binary(100), output="r.pdf")
    assert raised.value.filename == tempfile.gettempdir()


def test_another_full_disk_is_not_blamed_on_the_temporary_folder():
    with pytest.raises(OSError, match=r"device: 'r\.html'"), temporary_folder():
        raise OSError(errno.ENOSPC, "No space left on device", "r.html")


def write(text):
    write_together({Path("r.md"): text.encode()})


def test_a_file_that_was_replaced_twice_goes_back_to_its_first_version():
    write("earlier")
    with undone_on_failure() as changes:
        write("ours")
        write("ours again")
    undo(changes)
    assert Path("r.md").read_text("utf-8") == "earlier"


def test_a_version_that_another_run_wrote_between_two_of_ours_is_the_one_put_back():
    with undone_on_failure() as changes:
        write("ours")
        Path("r.md").write_text("theirs", encoding="utf-8")
        write("ours again")
    undo(changes)
    assert Path("r.md").read_text("utf-8") == "theirs"


def test_the_same_bytes_that_another_run_wrote_later_are_not_undone():
    with undone_on_failure() as changes:
        write("same")
    later = Path("r.md").stat().st_mtime + 5
    os.utime("r.md", (later, later))
    undo(changes)
    assert Path("r.md").exists()


def test_a_failure_leaves_the_files_of_another_thread():
    with pytest.raises(KeyError), undone_on_failure(), ThreadPoolExecutor() as pool:
        pool.submit(write, "theirs").result()
        raise KeyError
    assert Path("r.md").exists()
