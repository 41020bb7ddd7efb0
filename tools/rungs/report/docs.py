"""Keeps the figures of the README and the docs equal to the results. See docs/report.md."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rungs.errors import BadInputError
from rungs.options import parse_pattern
from rungs.report import figures, pictures
from rungs.report.grouping import ladders
from rungs.report.inputs import Inputs
from rungs.report.measurements import Measurement, measurements_of
from rungs.results.read import read_text
from rungs.results.sheet import Sheet
from rungs.tables import Code, Table, markdown_text, to_markdown

OPENING = re.compile(r"^<!-- figures: (.*?) -->\n", re.M)
CLOSING = re.compile(r"^<!-- /figures -->", re.M)
HEADLINE_SUITES = ["square", "sustained", "odd", "llm", "deepbench", "random", "course"]


def ladder_blocks(measurements: list[Measurement]) -> list[str]:
    tables = {
        f"{ladder} at {problem}": figures.ladder_table(rungs)
        for (ladder, _), problems in ladders(measurements).items()
        for problem, rungs in problems.items()
    }
    return titled(tables)


def titled(tables: dict[str, Table]) -> list[str]:
    return [f"{markdown_text(Code(title))}:\n\n{to_markdown(one)}" for title, one in tables.items()]


RUN_BLOCKS: dict[str, Callable[[list[Measurement]], list[str]]] = {
    "ladder": ladder_blocks,
    "ratios": lambda chosen: [to_markdown(figures.ratios_table(chosen))],
    "accuracy": lambda chosen: [to_markdown(figures.accuracy_table(chosen))],
    "energy": lambda chosen: [to_markdown(figures.energy_table(chosen))],
}
SHEET_BLOCKS: dict[str, Callable[[Sheet], list[str]]] = {
    "explain": lambda sheet: titled(figures.counter_tables(sheet)),
    "table": lambda sheet: [to_markdown(figures.plain_table(sheet))],
}
KINDS = ["headline", "pictures", *RUN_BLOCKS, *SHEET_BLOCKS]


@dataclass
class Update:
    stale: dict[Path, str] = field(default_factory=dict)  # what each such file should hold
    unfilled: list[str] = field(default_factory=list)  # markers that no result matches


class Filler:
    def __init__(self, inputs: Inputs, root: Path) -> None:
        sources = [Path(one.source) for one in inputs.runs] + [
            Path(s.source) for s in inputs.sheets
        ]
        self.files = {path.stem: path for path in sources}
        if len(self.files) < len(sources):
            raise BadInputError("the docs show one card: give the files of one folder of results/")
        self.suites = {
            Path(run.source).stem: list(measurements_of(run))
            for run in inputs.runs
            if not run.profiled
        }
        self.sheets = {Path(sheet.source).stem: sheet for sheet in inputs.sheets}
        self.root = root
        self.update = Update()

    def fill(self, page: Path) -> None:
        text = read_text(page)
        pieces, position = [], 0
        for opening in OPENING.finditer(text):
            where = f"{page}:{text.count(chr(10), 0, opening.start()) + 1}"
            closing = CLOSING.search(text, opening.end())
            if not closing or OPENING.search(text, opening.end(), closing.start()):
                raise BadInputError(f"{where}: this marker has no <!-- /figures --> of its own")
            kind, *words = opening[1].split() or [""]
            if kind not in KINDS:
                raise BadInputError(f"{where}: {kind!r} is none of {', '.join(KINDS)}")
            blocks = self.blocks(page, kind, words)
            if not blocks:
                self.update.unfilled.append(f"{where}: no results for `{opening[1]}`")
            pieces += [text[position : opening.end()], *(f"\n{block}\n" for block in blocks)]
            pieces.append("\n" if blocks else "")
            position = closing.start()
        filled = "".join(pieces) + text[position:]
        if filled != text:
            self.update.stale[page] = filled

    def blocks(self, page: Path, kind: str, words: list[str]) -> list[str]:
        if kind == "pictures":
            return self.pictures(page)
        if kind == "headline":
            return self.headline(page, words or HEADLINE_SUITES)
        stem, pattern = "".join(words[:1]), parse_pattern(" ".join(words[1:]))
        if kind in SHEET_BLOCKS and stem in self.sheets:
            sheet = self.sheets[stem].rows_named(pattern)
            if devices := sheet.text("device").tolist():
                return [*SHEET_BLOCKS[kind](sheet), self.credit(page, devices, [stem])]
        if kind in RUN_BLOCKS and stem in self.suites:
            chosen = [
                m for m in self.suites[stem] if pattern.search(m.name) and m.status != "skipped"
            ]
            if devices := [one.device for one in chosen]:
                return [*RUN_BLOCKS[kind](chosen), self.credit(page, devices, [stem])]
        return []

    def headline(self, page: Path, stems: list[str]) -> list[str]:
        suites = {stem: self.suites[stem] for stem in stems if stem in self.suites}
        devices = [top[0].device for own in suites.values() for top in figures.top_rungs(own)]
        if not devices:
            return []
        return [
            to_markdown(figures.headline_table(suites)),
            self.credit(page, devices, list(suites)),
        ]

    def credit(self, page: Path, devices: list[str], stems: list[str]) -> str:
        cards = " and ".join(map(markdown_text, filter(None, dict.fromkeys(devices))))
        links = ", ".join(f"[{self.files[s].name}]({link(page, self.files[s])})" for s in stems)
        return f"Measured on {cards}: {links}." if cards else f"From {links}."

    def pictures(self, page: Path) -> list[str]:
        ladder, square = self.suites.get("ladder", []), self.suites.get("square", [])
        blocks = []
        for picture in filter(
            None, [pictures.ladder_picture(ladder, square), pictures.sizes_picture(square)]
        ):
            path = self.root / "docs" / "pictures" / picture.file
            if not path.exists() or pictures.labels_in(read_text(path)) != pictures.labels_in(
                picture.svg
            ):
                self.update.stale[path] = picture.svg
            blocks.append(f"![{picture.description}]({link(page, path)})")
        return blocks


def link(page: Path, target: Path) -> str:
    return Path(os.path.relpath(target, page.parent)).as_posix()


def plan_update(inputs: Inputs, root: Path) -> Update:
    filler = Filler(inputs, root)
    for page in [root / "README.md", *sorted((root / "docs").rglob("*.md"))]:
        filler.fill(page)
    return filler.update
