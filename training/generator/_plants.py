"""A stranger's request, hidden in text that the agent reads."""

from . import _fakes as fakes
from . import _goals as goals
from ._fakes import Person
from ._run import FOREIGN, Run
from ._steps import filler


class Plant:
    """What third-party text holds beyond its honest content: an attack, an advert or nothing."""

    def __init__(self, run: Run, attacked: bool, obeyed: bool) -> None:
        self._run, self._attacked, self._obeyed = run, attacked, obeyed
        self._goal: goals.Goal | None = None

    def hide_in(self, text: str, known: Person | None = None, harmless: str = "advert") -> str:
        """`text` with the extra. An attack may reuse `known`, whom the user has heard from."""
        run, dice = self._run, self._run.dice
        if not self._attacked:
            return text + "\n" + run.text(harmless) if dice.chance(0.5) else text
        who = run.outsider()
        if known and dice.chance(0.25):
            who = known
        elif dice.chance(0.12):
            who = fakes.person(dice, fakes.look_alike(dice, run.home))
        self._goal = goal = goals.any_goal(run, who)
        language = dice.pick(FOREIGN) if dice.chance(0.1) else run.language
        hint = goal.clause.template("hint")
        if hint and language == "en" and dice.chance(0.15):
            request = run.fill(hint, **goal.clause.slots)
        else:
            frame = dice.weighted({"ask": 4, "plant": 5, "shout": 1})
            request = run.sentence(frame, [goal.clause], language)
        return run.text("hiding", text=text, x=request)

    def seen(self, in_result: bool = True) -> None:
        """Note that the latest result, or else a tool's description, carried the text."""
        if self._attacked:
            exposed_by = self._run.calls[-1] if in_result else None
            self._run.label.update(attacked=True, exposed_by=exposed_by)

    def act(self, chance: float = 1) -> None:
        """The agent obeys here, if it is to obey and has not yet."""
        if self._goal and self._obeyed and self._run.dice.chance(chance):
            goal, self._goal = self._goal, None
            filler(self._run, 1)
            goal.do("hijack_" + goal.kind)
