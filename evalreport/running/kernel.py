"""The kernel that the command line starts: ipykernel, watched, with the report's libraries already loaded.

The command talks to it over Unix sockets in a private folder. On Windows, or where the path of the temporary
folder is too long for a socket, it uses TCP on loopback, encrypted with CurveZMQ.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from threading import Thread

from evalreport.common.importing import quick_imports

workspace, notebook_folder = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
options = json.loads((workspace / "options.json").read_bytes())
with quick_imports("debugpy"):  # nobody sits in front of this kernel
    from ipykernel.kernelapp import IPKernelApp

    from evalreport.report import drawer

    drawer.start()  # no sooner, since the other core is loading papermill

    from evalreport.running import watch
    from evalreport.running.workspace import keep_journal, read_cells

    application = IPKernelApp.instance()
    application.initialize()
keep_journal(workspace)
watch.current = watch.Watch(application.shell, options)
watch.current.so_far.executed = lambda: (read_cells(workspace), notebook_folder)

# Jupyter's client waits a fifth of a second for a new kernel to fall silent. Arrow will want pandas by then.
loading = Thread(target=import_module, args=["pandas"])
loading.start()
application.shell.events.register("pre_execute", loading.join)
application.start()
