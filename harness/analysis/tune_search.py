"""The search for the fastest flags. It knows nothing of builds: it is given a way to compare sets of flags.

It climbs greedily, trying each choice on top of the best so far, and then drops what no longer pays.
A hundred builds cover each choice about once, which is too few for a method that breeds a population.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from retrobench.harness.model.dialect import Choice

Chosen = tuple[Choice, ...]
# Each rival's speed over the leader's, or None for one that failed. None instead, if the leader itself did.
Race = Callable[[Chosen, Sequence[Chosen]], Sequence[float | None] | None]

ROUND = 4  # rivals at a time: fixed, so that the result does not depend on the number of cores


def flags_of(chosen: Chosen) -> list[str]:
    return [word for choice in chosen for flag in (*choice.flags, *choice.guards) for word in flag.split()]


class FlagSearch:
    def __init__(self, choices: Sequence[Choice], race: Race, budget: int, least_gain: float) -> None:
        self._choices, self._race, self._budget, self._least_gain = choices, race, budget, least_gain
        self._leaders: list[Chosen] = [()]  # each was faster than the one before
        self._built: set[Chosen] = {()}
        self._gains: dict[Choice, float] = {}  # when each was last tried

    @property
    def best(self) -> Chosen:
        return self._leaders[-1]

    def run(self, usual: Sequence[Choice]) -> Chosen:
        """`usual` is tried first, so that even the smallest budget covers it."""
        start = self._in_order(usual)
        if self._left > 0:
            self._follow([start], self._compare([start]))
        waiting = list(self._choices)
        while waiting:
            before = self.best
            self._climb(deque(waiting))
            # What did not pay may do so now that the code has changed. The near misses come first.
            tried = sorted(self._gains, key=lambda choice: -self._gains[choice])
            waiting = tried if self.best != before else []
        self._prune()
        return self.best

    @property
    def _left(self) -> int:
        return self._budget - len(self._built)

    def _climb(self, waiting: deque[Choice]) -> None:
        while True:
            flags = sum(len(each.flags) for each in self.best)
            for_pruning = flags + flags // 4 + 1  # a build for each flag, and a few to ask again
            room = min(ROUND, self._left - for_pruning)
            rivals: dict[Chosen, Choice] = {}
            while waiting and len(rivals) < room:
                choice = waiting.popleft()
                rival = self._with(choice)
                if rival not in self._built:
                    rivals[rival] = choice
            if not rivals:
                return
            gains = self._compare(list(rivals))
            for choice, gain in zip(rivals.values(), gains, strict=True):
                self._gains.pop(choice, None)
                if gain not in (None, 1):  # one that failed, or changed nothing, is not worth a second build
                    self._gains[choice] = gain or 0
            self._follow(list(rivals), gains)
            runners_up = [each for each, gain in zip(rivals.values(), gains, strict=True) if self._pays(gain)]
            waiting.extendleft(reversed(runners_up))

    def _prune(self) -> None:
        """Drop each flag that the best does as well without. The losses may not add up to a gain's worth."""
        speed = 1.0
        waiting = deque(reversed([(each.group, flag) for each in self.best for flag in each.flags]))
        while waiting:
            rivals: dict[Chosen, tuple[str, str]] = {}
            while waiting and len(rivals) < max(1, min(ROUND, self._left - len(waiting))):
                named = waiting.popleft()
                rival = _without(self.best, *named)
                if rival != self.best and (rival in self._built or len(rivals) < self._left):
                    rivals[rival] = named
            if not rivals:
                return
            gains = dict(zip(rivals, self._compare(list(rivals)), strict=True))
            needless = {
                each: gain for each, gain in gains.items() if gain and not self._pays(1 / speed / gain)
            }
            if needless:
                dropped = next(iter(needless))
                self._leaders.append(dropped)
                speed = min(speed * needless.pop(dropped), 1)
                # Two flags may each stand in for the other, or one need the other, so those are asked again.
                waiting.extendleft(rivals[each] for each in rivals if each in needless or not gains[each])

    def _compare(self, rivals: Sequence[Chosen]) -> Sequence[float | None]:
        self._built.update(rivals)
        gains = self._race(self.best, rivals)
        if gains is None:  # right before and wrong now, so it can never be trusted
            self._leaders.pop()
            return [None] * len(rivals)
        return gains

    def _follow(self, rivals: Sequence[Chosen], gains: Sequence[float | None]) -> None:
        gain, rival = max(zip(gains, rivals, strict=True), key=lambda pair: pair[0] or 0)
        if self._pays(gain):
            self._leaders.append(rival)

    def _pays(self, gain: float | None) -> bool:
        return gain is not None and gain > 1 + self._least_gain

    def _with(self, choice: Choice) -> Chosen:
        return self._in_order([*(each for each in self.best if each.group != choice.group), choice])

    def _in_order(self, chosen: Sequence[Choice]) -> Chosen:
        return tuple(each for each in self._choices if each in chosen)


def _without(chosen: Chosen, group: str, flag: str) -> Chosen:
    rest = []
    for choice in chosen:
        flags = tuple(each for each in choice.flags if (choice.group, each) != (group, flag))
        if flags:
            rest.append(replace(choice, flags=flags))
    return tuple(rest)
