"""Decision tables in workbooks."""
