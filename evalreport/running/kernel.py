"""The kernel that the command line starts: ipykernel, with the report's libraries already loaded."""

from ipykernel.kernelapp import launch_new_instance

import evalreport.api  # noqa: F401

launch_new_instance()
