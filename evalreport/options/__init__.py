"""Every option, once. Flags, notebook parameters, keywords and TOML keys all derive from `Options`."""

from evalreport.options.declared import OPTIONS_BY_QUESTION, SPECS, Options, flag
from evalreport.options.resolving import (
    DEFAULT_OUTPUT,
    REPORT_SUFFIXES,
    STORED_SUFFIXES,
    check_outputs,
    check_paths,
    lists_rows,
    resolve,
)

__all__ = [
    "DEFAULT_OUTPUT",
    "OPTIONS_BY_QUESTION",
    "REPORT_SUFFIXES",
    "SPECS",
    "STORED_SUFFIXES",
    "Options",
    "check_outputs",
    "check_paths",
    "flag",
    "lists_rows",
    "resolve",
]
