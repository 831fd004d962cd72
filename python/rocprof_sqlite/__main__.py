"""Prints the library's path, for the shell's `.load`."""

from rocprof_sqlite import loadable_path

print(loadable_path())
