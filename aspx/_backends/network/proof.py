"""Settles whether some choice of messages wins a duel: by trying them all at once, or by branch and bound."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from aspx._backends.network.branching import Branching, GaveUp
from aspx._backends.network.messages import SIDE, Messages, winning_cell
from aspx._infer.contraction import plan_for, sweep
from aspx._infer.plans import WORK_PER_SECOND, Plan
from aspx._infer.tensors import Tensor

# First, only those sets are multiplied whose hulls can be had. For branching, all are, up to a size.
_SHORT = 8
_SET_CELLS = 200_000
# So few choices are all tried, if that is so little work. Above much work, there is no falling back on that.
_FEW_CHOICES, _LITTLE_WORK = 1 << 22, WORK_PER_SECOND
_MUCH_WORK = WORK_PER_SECOND * 20


def winning_choice(messages: Messages, bound: float) -> dict[int, int] | None:
    """Codes for the observations under which the odds reach the bound. None proves that there are none."""
    messages = messages.merged(_SHORT, _SET_CELLS)
    count = math.prod(len(choices.codes) for choices in messages.choices.values())
    plan = plan_for(messages.tensors, [*messages.choices, SIDE]) if count < _MUCH_WORK / 200 else None
    work = math.inf if plan is None else plan.work
    if count > _FEW_CHOICES or work > _LITTLE_WORK:
        sets = messages.merged(math.inf, _SET_CELLS)
        uses = Counter(x for tensor in sets.tensors for x in tensor.axes if x in sets.choices)
        shared = [x for x, count in uses.most_common(1) if count > 1]
        if not sets.choices:
            messages, plan = sets, None
        elif not shared:
            try:
                places = Branching(sets.tensors, list(sets.choices), bound).search(work)
                return None if places is None else sets.decoded(places)
            except GaveUp:
                pass
        elif work > _MUCH_WORK:
            branches = (sets.given({shared[0]: place}) for place in range(len(sets.choices[shared[0]].codes)))
            return next(
                (c for c in (winning_choice(branch, bound) for branch in branches) if c is not None), None
            )
    places = _try_all(messages.tensors, list(messages.choices), bound, plan)
    return None if places is None else messages.decoded(places)


def _try_all(
    tensors: Sequence[Tensor], axes: list[int], bound: float, plan: Plan | None
) -> Mapping[int, int] | None:
    for place, piece in sweep(tensors, axes, SIDE, plan or plan_for(tensors, [*axes, SIDE])):
        if (within := winning_cell(piece, bound)) is not None:
            return {axis: (part.start or 0) + at for axis, part, at in zip(axes, place, within, strict=True)}
    return None
