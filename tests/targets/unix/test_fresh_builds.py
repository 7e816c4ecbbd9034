"""Whichever input is edited, the lab's program is the one that a fresh build by hand gives."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.labs import write
from tests.support.unix import script

pytestmark = pytest.mark.slow

MAIN = """#include <stdio.h>
#include "near.h"
#include "../beside/beside.h"
#include "{top}/far/by_full_path.h"
#include <by_environment.h>
#include <system.h>
#include <shadowed.h>
#if __has_include("optional.h")
#include "optional.h"
#endif
#include "made.h"
extern int other, archived, found;
int main(void) {{ return printf("%s %d %d %d %d", __FILE__, {value}, other, archived, found) < 0; }}
"""
MAKEFILE = """-include .config ../settings.mk
it: main.o other.o
\t$(CC) -o it main.o other.o {libs}
%.o: %.c made.h
\t$(CC) $(CFLAGS) $(HIDDEN) $(OUTER) {flags} -c $<
made.h: table
\techo "int made = `cat table`;" >made.h
"""


class Inputs:
    """A project with an input in each kind of place. Each edit keeps the file's size and time."""

    def __init__(self, top, monkeypatch):
        self.top, self.home, self.monkeypatch = top, top / "lab/it", monkeypatch
        self.flags = ["-Ifirst", "-Isecond", "-isystem", f"{top}/system"]
        self.libs = [f"{top}/far/libarchived.a", "-lfound"]
        monkeypatch.setenv("CPATH", f"{top}/cpath")
        monkeypatch.setenv("LIBRARY_PATH", f"{top}/libraries")
        makefile = MAKEFILE.format(flags=" ".join(self.flags), libs=" ".join(self.libs))
        write(self.home, {"Makefile": makefile, "made.h": "", "first/none": "", "../lab.toml": ""})
        self.edits = {
            "source": lambda value: self.put("main.c", MAIN.format(top=top, value=value)),
            "other source": lambda value: self.put("other.c", f"int other = {value} + A + B + C;"),
            "archive": lambda value: self.archive("archived", "far", value),
            "library by environment": lambda value: self.archive("found", "libraries", value),
            "table": lambda value: (self.home / "table").write_text(str(value)),
            "CFLAGS": lambda value: monkeypatch.setenv("CFLAGS", f"-DA={value}"),
            ".config": lambda value: self.put(".config", f"HIDDEN = -DB={value}\n"),
            "settings.mk": lambda value: self.put("../settings.mk", f"OUTER = -DC={value}\n"),
        }
        for name in ("near.h", "../beside/beside.h", "second/shadowed.h", f"{top}/far/by_full_path.h"):
            self.edits[name] = self.header(name)
        for name in (f"{top}/cpath/by_environment.h", f"{top}/system/system.h"):
            self.edits[name] = self.header(name)
        for edit in self.edits.values():
            edit(100)
        self.edits |= {name: self.header(name) for name in ("optional.h", "first/shadowed.h")}

    def header(self, name):
        return lambda value: self.put(name, f"int from_{Path(name).stem} = {value};\n")

    def put(self, name, text):
        write(self.home, {name: text})
        os.utime(self.home / name, (10**9, 10**9))

    def archive(self, name, folder, value):
        where = write(self.top / folder, {f"{name}.c": f"int {name} = {value};"})
        subprocess.run(f"gcc -c {name}.c && ar rc lib{name}.a {name}.o", shell=True, cwd=where, check=True)

    def by_hand(self, command):
        """What a command leaves in a new copy of the lab, with nothing that was built before."""
        copy = self.top / "by hand"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.top / "lab", copy, ignore=shutil.ignore_patterns("*.o"))
        (copy / "it/it").unlink(missing_ok=True)
        subprocess.run(command, cwd=copy / "it", check=True, capture_output=True)
        return (copy / "it/it").read_bytes()


@pytest.mark.parametrize("how", ["sources", "make"])
def test_the_program_equals_a_fresh_build(anywhere, how, tmp_path, monkeypatch):
    project = Inputs(tmp_path, monkeypatch)
    anywhere.folder = project.home
    if how == "make":
        keys = {"make": [], "binary": "it"}
        command = ["make", f"CC={script(tmp_path / 'cc', 'exec gcc $* -O2')}"]
    else:
        flags = [*project.flags, "-DA=0", "-DB=0", "-DC=0"]
        keys = {"sources": ["main.c", "other.c"], "flags": flags, "libs": project.libs}
        command = ["gcc", "-O2", *flags, "-o", "it", "main.c", "other.c", *project.libs, "-lm"]
    chance = random.Random(f"{how} {anywhere.toolchain.builds_on}")
    anywhere.build({}, **keys)
    for name in chance.sample(list(project.edits), len(project.edits)):
        if how == "make" and chance.random() < 0.3:
            subprocess.run(["make"], cwd=project.home, check=True, capture_output=True)
        project.edits[name](chance.randrange(101, 1000))
        assert anywhere.build({}, **keys).binary == project.by_hand(command), name
