"""Where things are, and a cache of inputs that are slow to make."""
import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("FNPROF_BUILD", "build")).resolve()
FNPROF = BUILD / "fnprof"
CACHE = BUILD / "bench"


def cached(name: str, make: Callable[[Path], object], *inputs: object) -> Path:
    """Returns the folder build/bench/NAME, which `make` fills anew whenever `inputs` change.

    An input that is a Path stands for the contents of that file.
    """
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else repr(item).encode())
    folder = CACHE / name
    stamp = folder / ".inputs"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            stamp.write_text(digest.hexdigest())
    return folder
