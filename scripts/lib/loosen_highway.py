"""Lets Highway's library load on a system whose libgcc is older than GCC 12's.

Only its printing of float16 vectors needs a newer one, and ufm prints none. So those routines
become optional. Anything else that it may come to need is left for auditwheel to refuse.
"""

import sys
from pathlib import Path

import lief

VERSION = "GCC_12.0.0"


def main(path: Path) -> None:
    library = lief.ELF.parse(path)
    assert library is not None
    needs = library.find_version_requirement("libgcc_s.so.1")
    if needs is None or needs.find_aux(VERSION) is None:
        return
    for symbol in library.dynamic_symbols:
        if str(symbol.name).startswith("__extendhf"):
            symbol.binding = lief.ELF.Symbol.BINDING.WEAK
            symbol.symbol_version.as_global()
    needs.remove_aux_requirement(VERSION)
    path.unlink()  # It is a hard link into conda's cache.
    library.write(str(path))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
