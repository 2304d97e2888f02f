"""Prints what is needed to embed this interpreter, as `kernelsmith KEY VALUE` lines."""

import sys

# `-c` puts the current folder first, where a file of the user's could stand in for a module below.
sys.path[:] = [folder for folder in sys.path if folder]

import os
import site
import sysconfig


def say(key: str, value: str) -> None:
    sys.stdout.buffer.write(os.fsencode("kernelsmith " + key + " " + value + "\n"))


def setting(name: str) -> str:
    return str(sysconfig.get_config_var(name) or "")


say("version", ".".join(map(str, sys.version_info[:3])))
say("program", sys.executable)
for folder in site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else []):
    say("site", folder)

# The recorded folder is wrong in an installation that was moved, and the recorded names are those of the static
# library in one whose program does not use the shared one.
stem = "libpython" + setting("LDVERSION")
names = [setting("INSTSONAME"), setting("LDLIBRARY"), stem + ".so.1.0", stem + ".so", stem + ".dylib"]
lib = os.path.join(sys.base_prefix, "lib")
for folder in [lib, os.path.join(lib, setting("MULTIARCH")), setting("LIBDIR"), setting("PYTHONFRAMEWORKPREFIX")]:
    for name in names:
        if folder and name and not name.endswith(".a"):
            say("library", os.path.join(folder, name))
