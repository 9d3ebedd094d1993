"""Put the learner's answers and added cells into a new version of a lesson."""

from collections import defaultdict
from dataclasses import dataclass, field

from rlcourse.exercises.verdict import Verdict
from rlcourse.saved.checks import EARLIER, checked_in, verdict_in, verdicts_in
from rlcourse.saved.files import Cell, Output

from . import notes
from .editions import Edition, fingerprint
from .matching import most_alike, origins
from .stubs import names_bound, words

RUN_AGAIN = "Run this cell to check it again."


@dataclass
class Carried:
    """The new copy's cells, and what happened to the learner's work.

    `foreign` holds the outputs that were taken from the old copy as they stood.
    """

    cells: list[Cell] = field(default_factory=list)
    answers: set[str] = field(default_factory=set)
    added: int = 0
    warnings: list[str] = field(default_factory=list)
    foreign: list[Output] = field(default_factory=list)

    @property
    def found_work(self) -> bool:
        return bool(self.answers or self.added or self.warnings)


def carry(copy: list[Cell], old: Edition, lesson: list[Cell], new: Edition) -> Carried:
    """`copy` began as the edition `old`, and `lesson` is the edition `new`."""
    return _Carrier(copy, old, lesson, new).run()


class _Carrier:
    """A position in the learner's copy is `i`; one in the new lesson is `j`."""

    def __init__(self, copy: list[Cell], old: Edition, lesson: list[Cell], new: Edition) -> None:
        self.copy = [cell for cell in copy if cell["source"].strip() and not notes.is_note(cell)]
        self.old, self.lesson, self.new = old, lesson, new
        self.origins = origins(self.copy, old, lesson)
        self.stubs = {i: old.stubs[name] for i, name in self.origins.items() if name in old.stubs}
        self.edited = {
            i for i, name in self.origins.items() if fingerprint(self.copy[i]) != old.cells[name]
        }
        self.answered = {self.stubs[i].exercise for i in self.edited if i in self.stubs}
        self.successors = self._successors()
        self.result = Carried()

    def run(self) -> Carried:
        before: dict[int, list[Cell]] = defaultdict(list)
        instead = {j: [cell] for j, cell in enumerate(self.lesson)}
        for i, cell in enumerate(self.copy):
            if i in self.stubs and i in self.successors:
                instead[self.successors[i]] = self._exercise(i)
            elif i in self.stubs and i in self.edited and self._gone(self.stubs[i].exercise):
                before[self._place(i)].append(self._quoted(cell, self.stubs[i].exercise))
            elif i in self.edited:
                self.result.warnings.append(notes.edit_left(self.copy, i))
            elif i not in self.origins:
                before[self._place(i)].append(self._added(cell))
        for j in self._answered_elsewhere():
            instead[j] = []
        for j in range(len(self.lesson) + 1):
            self.result.cells += before[j] + instead.get(j, [])
        return self.result

    # Where things go.

    def _successors(self) -> dict[int, int]:
        """The new lesson's cell for each old one that still has one."""
        stubs: dict[tuple[str, str], int] = {}
        others: dict[int, Cell] = {}
        for j, cell in enumerate(self.lesson):
            if stub := self.new.stubs.get(cell["id"]):
                stubs.setdefault((stub.exercise, stub.part), j)
            else:
                others[j] = cell
        successors = {
            i: stubs.pop((stub.exercise, stub.part))
            for i, stub in self.stubs.items()
            if (stub.exercise, stub.part) in stubs
        }
        rest = [i for i in sorted(self.origins) if i not in self.stubs]
        for i in rest:
            mark = self.old.cells[self.origins[i]]
            same = [j for j, cell in others.items() if self.new.cells[cell["id"]] == mark]
            if same:
                successors[i] = same[0]
                del others[same[0]]
        for i in rest:
            alike = None if i in successors else most_alike(self.copy[i], others.items())
            if alike is not None:
                successors[i] = alike
                del others[alike]
        return successors

    def _place(self, i: int) -> int:
        """The new lesson's cell before which the learner's cell `i` belongs."""
        above = max((k for k in self.origins if k < i), default=None)
        below = min((k for k in self.successors if k > i), default=None)
        if below in self.stubs and self._helps(above, below):
            return self.successors[below]
        if above in self.successors:
            return self.successors[above] + 1
        if above is None and self.origins:
            return 0
        # The cell above was rewritten. In the latest place, all that this cell uses is defined.
        return len(self.lesson) if below is None else self.successors[below]

    def _helps(self, above: int | None, answer: int) -> bool:
        """Whether the added cells just above an answer define something that it uses."""
        between = range(0 if above is None else above + 1, answer)
        if any(k in self.origins for k in between):
            return False
        used = words(self.copy[answer]["source"])
        return any(names_bound(self.copy[k]) & used for k in between)

    def _answered_elsewhere(self) -> list[int]:
        """Deleted stubs whose answers share another's cell. Put back, they would replace them."""
        theirs = [self.copy[i] for i in self.edited if i in self.stubs and i in self.successors]
        return [
            j
            for j, cell in enumerate(self.lesson)
            if (stub := self.new.stubs.get(cell["id"]))
            and j not in self.successors.values()
            and not self._reshaped(stub.exercise)
            and any(stub.defines in names_bound(other) for other in theirs)
        ]

    # What they become.

    def _exercise(self, i: int) -> list[Cell]:
        cell, stub = self.copy[i], self.stubs[i]
        today = self.lesson[self.successors[i]]
        if i not in self.edited:
            passed = any(verdict.status == "passed" for verdict in verdicts_in(cell).values())
            if stub.part == "check" and (passed or stub.exercise in self.answered):
                return [today | {"outputs": self._outputs(cell), "execution_count": None}]
            return [today]

        self.result.answers.add(stub.exercise)
        answer = self._with_outputs(cell) | {"id": today["id"]}
        if self.old.cells[self.origins[i]] in ("", self.new.cells[today["id"]]):
            return [answer]
        if self._reshaped(stub.exercise):
            self.result.warnings.append(notes.reshaped(stub.exercise))
        return [notes.new_stub(today), answer]

    def _added(self, cell: Cell) -> Cell:
        for name in checked_in(cell):
            if self._gone(name):
                return self._quoted(cell, name)
            if self.old.stubs_of(name) and self._reshaped(name):
                self.result.warnings.append(notes.reshaped(name))
        self.result.added += 1
        added = self._with_outputs(cell)
        if str(added.get("id")) in self.new.cells:  # it would pass for that cell of the lesson
            del added["id"]
        return added

    def _quoted(self, cell: Cell, exercise: str) -> Cell:
        """As code, the check of an exercise that has gone would stop Run All."""
        self.result.warnings.append(notes.gone(exercise))
        return notes.old_answer(cell, exercise)

    def _with_outputs(self, cell: Cell) -> Cell:
        return cell | {"outputs": self._outputs(cell)} if cell["cell_type"] == "code" else {**cell}

    def _outputs(self, cell: Cell) -> list[Output]:
        """A verdict is marked as an earlier one, or dropped if its exercise is not the same."""
        still_holds = not any(map(self._reshaped, checked_in(cell)))
        outputs = []
        for output in cell.get("outputs", ()):
            verdict = verdict_in(output)
            if verdict is None:
                outputs.append(output)
                self.result.foreign.append(output)
            elif still_holds:
                outputs.append(output | {"data": _as_earlier(verdict.status, verdict.message)})
        return outputs

    def _reshaped(self, exercise: str) -> bool:
        """Equal text settles it, since another Python may give the same code another shape."""
        old, new = self.old.stubs_of(exercise), self.new.stubs_of(exercise)
        return old.keys() != new.keys() and set(old.values()) != set(new.values())

    def _gone(self, exercise: str) -> bool:
        return bool(self.old.stubs_of(exercise)) and not self.new.stubs_of(exercise)


def _as_earlier(status: str, message: str) -> dict[str, str]:
    """Made anew from the text, so that it holds no old hints and no HTML from elsewhere."""
    said = message.removeprefix(EARLIER).partition("\n")[0].removesuffix(RUN_AGAIN).strip()
    verdict = Verdict(status, f"{EARLIER}{said} {RUN_AGAIN}")
    return {"text/html": verdict._repr_html_(), "text/plain": repr(verdict)}
