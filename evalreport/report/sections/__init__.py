"""One section a module. `build` gives the section, or None, and `answers` its rows of the first screen."""
