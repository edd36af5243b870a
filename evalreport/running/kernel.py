"""The kernel that the command line starts: ipykernel, watched, with the report's libraries already loaded."""

import json
import sys
from pathlib import Path

from ipykernel.kernelapp import IPKernelApp

from evalreport.running import watch
from evalreport.running.journal import Journal

workspace = Path(sys.argv.pop(1))
options = json.loads((workspace / "options.json").read_bytes())
application = IPKernelApp.instance()
application.initialize()
watch.start(application.shell, Journal.in_workspace(workspace), options)
application.start()
