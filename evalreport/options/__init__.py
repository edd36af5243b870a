"""Every option, once. Flags, notebook parameters, keywords and TOML keys all derive from `Options`."""

from evalreport.options.declared import OPTIONS_BY_QUESTION, SPECS, Options, flag

__all__ = ["OPTIONS_BY_QUESTION", "SPECS", "Options", "flag"]
