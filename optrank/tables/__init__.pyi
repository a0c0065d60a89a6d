from .new_rows import NewRows as NewRows
from .new_rows import open_rows as open_rows
from .table import Schema as Schema
from .table import Table as Table
from .table import read_table as read_table
