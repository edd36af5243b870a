"""Every option, once. Flags, notebook parameters, keywords and TOML keys all derive from `Options`."""

from evalreport.options.declared import SPECS, Options
from evalreport.options.keywords import takes_keywords_of
from evalreport.options.option import flag
from evalreport.options.outputs import (
    DEFAULT_OUTPUT,
    REPORT_SUFFIXES,
    STORED_SUFFIXES,
    check_outputs,
    lists_rows,
)
from evalreport.options.questions import OPTIONS_BY_QUESTION
from evalreport.options.resolving import check_paths, resolve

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
    "takes_keywords_of",
]
