"""Runs the steps of a device link, locally or through the job launcher."""

import glob
import os
from collections.abc import Sequence
from typing import NamedTuple

from syclink import process
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.stored import link_mark
from syclink.scratch import new_folder, write_file
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link import image_edits, launched_jobs
from syclink.toolchain.link.prepared_libraries import PreparedLibraries
from syclink.toolchain.link.steps import BITCODE, CODE, IMAGE, OBJECT, TABLE, Steps, fill
from syclink.toolchain.link.tool_messages import warnings_of
from syclink.toolchain.probe import tool_output
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import TEMPORARY, Command, tool_of

Row = dict[str, str]
"""One image's files, by their columns in sycl-post-link's table: Code, Properties and Symbols."""


class ImageJob(NamedTuple):
    """The backend commands that build one image, and their output files."""

    row: Row
    """The image's row, in which Code is the path of the finished image."""
    commands: list[Command]
    outputs: list[str]
    """The file that each command writes."""


class StepRunner:
    """Builds one object in `folder`. `failure` starts the error message if a tool fails."""

    def __init__(
        self,
        compiler: Compiler,
        launcher: Sequence[str],
        folder: str,
        failure: str,
        needs_this_processor: bool = False,
    ) -> None:
        self._environment = compiler.environment
        self._needs_this_processor = needs_this_processor
        self._launcher = launcher
        self._folder = folder
        self._failure = failure
        self._columns = ["Code"]
        self.messages = ""

    def split(
        self, steps: Steps, libraries: PreparedLibraries, bitcode: bytes, target: DeviceTarget
    ) -> list[ImageJob]:
        """Link the device libraries and split the code, locally. Return each image's job."""
        source = write_file(self._folder, "unit.bc", bitcode)
        files = {TEMPORARY: os.path.dirname(source), BITCODE: source}
        link = libraries.link_command(steps, bitcode, files[TEMPORARY], self._failure)
        self._run_here([link := fill(link, files)])
        self._read(link[link.index("-o") + 1], link)
        self._run_here([fill(steps.split, files)])
        jobs = []
        for row in self._read_table(fill([steps.split_table], files)[0], steps.split):
            if "Properties" in row:
                image_edits.edit_image(row["Code"], row["Properties"], target)
            own = files | {IMAGE: new_folder(self._folder), CODE: row["Code"]}
            outputs = fill(steps.backend_outputs, own)
            commands = [fill(command, own) for command in steps.backend]
            jobs.append(ImageJob(row | {"Code": outputs[-1]}, commands, outputs))
        return jobs

    def _read_table(self, path: str, command: Command) -> list[Row]:
        """Read sycl-post-link's table of images, and check it and every file that it lists."""
        tool = tool_of(command)
        titles, *lines = tool_output.read_lines(path, self._failure, tool) or [""]
        self._columns = titles.strip("[]").split("|")
        rows = [dict(zip(self._columns, line.split("|"), strict=False)) for line in lines]
        written = glob.glob(f"{glob.escape(os.path.splitext(path)[0])}_*.prop")
        if "Code" not in self._columns or len(written) > len(rows):
            raise tool_output.incomplete(self._failure, tool)
        for column, file in (cell for row in rows for cell in row.items()):
            if column == "Code":
                self._read(file, command)
            elif not tool_output.read_lines(file, self._failure, tool) and column == "Properties":
                raise tool_output.incomplete(self._failure, tool)
        return rows

    def start(self, jobs: Sequence[ImageJob]) -> None:
        """Run only the first command of each job."""
        self._run([job.commands[0] for job in jobs])
        for job in jobs:
            self._read(job.outputs[0], job.commands[0])

    def finish(self, steps: Steps, jobs: Sequence[ImageJob]) -> bytes:
        """Run the jobs, and return an object that registers their images in this order."""
        lines = [f"[{'|'.join(self._columns)}]"]
        lines += ["|".join(job.row[column] for column in self._columns) for job in jobs]
        table = write_file(self._folder, "images.table", os.fsencode("\n".join(lines) + "\n"))
        output = os.path.join(os.path.dirname(table), "unit.o")
        files = {TEMPORARY: os.path.dirname(table), TABLE: table, OBJECT: output}
        commands = [command for job in jobs for command in job.commands]
        self._run([*commands, *(fill(command, files) for command in steps.wrap)])
        for job in jobs:
            for path, command in zip(job.outputs, job.commands, strict=True):
                self._read(path, command)
        content = self._read(output, steps.wrap[-1])
        if link_mark.count_images(elf.Elf(View.of_bytes(content, output))) < len(jobs):
            raise tool_output.incomplete(self._failure, tool_of(steps.wrap[0]))
        return content

    def _run(self, commands: list[Command]) -> None:
        """Run commands in order: as one job if there is a job launcher, or else locally."""
        if not self._launcher or not commands:
            self._run_here(commands)
            return
        job = launched_jobs.Job(commands, self._folder, self._needs_this_processor)
        self._keep(launched_jobs.run(job, self._launcher, self._environment, self._failure))

    def _read(self, path: str, command: Command) -> bytes:
        return tool_output.read_code(path, self._failure, tool_of(command))

    def _run_here(self, commands: list[Command]) -> None:
        for command in commands:
            result = process.capture(command, self._environment | {"TMPDIR": self._folder})
            self._keep(result.check(f"{self._failure}, in {tool_of(command)}"))

    def _keep(self, result: process.Result) -> None:
        self.messages += warnings_of(result, self._folder)
