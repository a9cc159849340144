"""A short way to read some text as a file."""

import pytest

from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading


@pytest.fixture
def read(tmp_path):
    def read(content, conventions=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Reading(**options), conventions)

    return read


@pytest.fixture
def column(read):
    """Type some cells as the column `x` of a tab-separated file."""

    def column(cells, category=False, **options):
        rows = "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))
        return read(f"row\tx\n{rows}", **options).column("x", category=category)

    return column
