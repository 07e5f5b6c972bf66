"""Finds the project that a compile belongs to, and that project's folders."""

import json
import os
import re
from typing import NamedTuple

from syclink.formats.files import read_text

VARIABLE = "SYCLINK_PROJECT"


class Project(NamedTuple):
    name: str
    build_folder: str
    source_folder: str

    def portable(self, text: str) -> str:
        """Replace the project's folders in a text by placeholders."""
        folders = {self.source_folder: "<source>", self.build_folder: "<build>"}
        for folder in sorted(folders, key=len, reverse=True):
            text = re.sub(rf"{re.escape(folder)}(?![\w.+-])", folders[folder], text)
        return text


def project_of(source: str, output: str) -> Project | None:
    """Return the project that the user names, or that of the build tree which holds `output`."""
    if name := os.environ.get(VARIABLE, "").strip():
        here = os.getcwd()
        return Project(name, here, os.path.commonpath([here, os.path.realpath(source)]))
    folder = os.path.realpath(output)
    while folder != (folder := os.path.dirname(folder)):
        if os.path.isfile(f"{folder}/CMakeCache.txt"):
            return _of_cmake(folder)
        if os.path.isfile(f"{folder}/meson-info/intro-projectinfo.json"):
            return _of_meson(folder)
    return None


def _of_cmake(folder: str) -> Project | None:
    cache = read_text(f"{folder}/CMakeCache.txt")
    keys = ("CMAKE_PROJECT_NAME:STATIC", "CMAKE_HOME_DIRECTORY:INTERNAL")
    name, sources = (cache.partition(f"\n{key}=")[2].partition("\n")[0] for key in keys)
    # A list file without project() gets this name.
    is_named = name not in ("", "Project") and sources
    return Project(name, folder, os.path.realpath(sources)) if is_named else None


def _of_meson(folder: str) -> Project | None:
    try:
        name = json.loads(read_text(f"{folder}/meson-info/intro-projectinfo.json"))
        places = json.loads(read_text(f"{folder}/meson-info/meson-info.json"))["directories"]
        return Project(name["descriptive_name"], folder, os.path.realpath(places["source"]))
    except (OSError, ValueError, LookupError, TypeError):  # the real paths are always right
        return None
