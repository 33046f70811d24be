"""Install gensim where it has no wheel: `python -m qstransformer.build_gensim`. It needs a C++ compiler.

gensim 4.4.0's source release holds C files that an old Cython generated, and Python 3.14 can't compile them. Without
them, its build generates new ones. Delete this file, and the marker in pyproject.toml, once gensim has a wheel.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "4.4.0"


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *arguments], check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        pip("download", "--quiet", "--no-deps", "--no-binary", "gensim", "--dest", work, f"gensim=={RELEASE}")
        shutil.unpack_archive(Path(work, f"gensim-{RELEASE}.tar.gz"), work, filter="data")
        source = Path(work, f"gensim-{RELEASE}")
        for cython_file in source.rglob("*.pyx"):
            for suffix in (".c", ".cpp"):
                cython_file.with_suffix(suffix).unlink(missing_ok=True)
        # The release lacks fastss.pyx, so its edit-distance index is left out. Word2vec doesn't use it.
        for file in (source / "setup.py", source / "gensim/similarities/__init__.py"):
            file.write_text(re.sub(r".*(fastss\.c|from \.levenshtein).*\n", "", file.read_text("utf-8")), "utf-8")
        pip("install", source)


if __name__ == "__main__":
    main()
