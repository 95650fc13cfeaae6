"""Branch and bound over which of two actions is ahead, with leads tightened at every node."""

import heapq
import itertools
import math

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.cutting import kernel
from beopt._optimism.cutting.state import new_model, new_work, states_that_matter
from beopt._optimism.domain import domain_of
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.intervals import layers_of
from beopt._runtime.budget import Budget, Stop

_FEW_PATTERNS = 64  # so few are solved by the general search before a kernel could be loaded
_MOST_VARIABLES = 120
_MOST_LEADS = 2_000_000  # entries of the differences between the actions' features
_WIDEST = 1e5  # in units; in a wider box, rounding would take up the gap
_EXACT = 3e-10  # the tolerance at a leaf, well within the margin of a fit
_WORTH_REPEATING = 0.7  # tighten again while that leaves at most this share of a node's gap
_LOOSE = 0.03  # the tolerance elsewhere, as a share of what is at stake
_UNBOUNDED = 1e100
_MOST_QUEUED_BYTES = 2**28
_WORK_IN_A_CALL = 10**6  # about this many multiplications for each pivot of a call, over its states


def is_suited(best: Incumbent, always: bool) -> bool:
    """Whether this search can take the step and, unless `always`, is worth loading for it."""
    functions = best.functions
    horizon, _, actions = functions.shape
    states = sum(map(len, states_that_matter(best.fits, best.start, horizon)))
    return (
        all(fit.radius for fit in best.fits)
        and horizon * functions.width <= _MOST_VARIABLES
        and states * actions**2 * functions.width <= _MOST_LEADS
        and (always or actions**states > _FEW_PATTERNS)
    )


class CuttingSearch:
    """A node is an array of leads. Best bound first."""

    def __init__(self, best: Incumbent, budget: Budget) -> None:
        self._best, self._budget = best, budget
        functions, horizon = best.functions, best.functions.shape[0]
        self._states = states_that_matter(best.fits, best.start, horizon)[:-1]
        self._domains = [domain_of(region) for region in functions.regions]
        low, high = np.swapaxes([(d.low, d.high) for d in self._domains], 0, 1)
        if max(-low.min(), high.max()) > _WIDEST:
            layers = layers_of(functions, best.fits, self._states)
            low, high = np.swapaxes([(x.theta_low, x.theta_high) for x in layers], 0, 1)
        self._too_wide = max(-low.min(), high.max()) > _WIDEST
        self._model = new_model(functions, best.fits, best.start, self._domains, (low, high))
        self._steps = np.repeat(np.arange(horizon), list(map(len, self._states)))
        self._work = new_work(self._model)
        self._queue: list[tuple[float, int, Floats]] = []
        self._order = itertools.count()
        self._tried: dict[bytes, float] = {}
        self._settled = -math.inf  # bounds every node that has left the queue

    def run(self) -> None:
        """Narrow the bracket. If it is still open afterwards, this method can do no better."""
        best = self._best
        if self._too_wide or not self._kernel_is_ready():
            return
        if not self._tighten_backward():
            best.cap(-math.inf)
            return
        self._push(best.upper, self._work.lead)
        while self._queue and not best.closed:
            bound, _, self._work.lead[:] = heapq.heappop(self._queue)
            self._expand(-bound)
            self._report(-math.inf)
            if len(self._queue) * (self._work.lead.nbytes + 250) > _MOST_QUEUED_BYTES:
                best.stuck = Stop.SIZE_LIMIT
                return

    def _kernel_is_ready(self) -> bool:
        """Wait for the compiler, but leave most of a limited time to the general search."""
        budget, example = self._budget, (self._model, self._work, 0, 0, 0, 0.0, 0.0)
        enough_left = budget.remaining * 2 / 3
        while not kernel.solve.ready(example, small=False):
            budget.check()
            if budget.remaining < enough_left:
                return False
        return True

    def _push(self, bound: float, lead: Floats) -> None:
        heapq.heappush(self._queue, (-bound, -next(self._order), lead.copy()))

    def _report(self, current: float) -> None:
        """`current` bounds the node that is being expanded."""
        queued = -self._queue[0][0] if self._queue else -math.inf
        self._best.cap(max(current, queued, self._settled))

    @property
    def _cutoff(self) -> float:
        return self._best.value + self._best.pruning_gap

    def _hopeless(self, bound: float) -> bool:
        if hopeless := bound <= self._cutoff:
            self._settled = max(self._settled, bound)
        return hopeless

    def _bound(self, tolerance: float) -> float:
        self._budget.check()
        self._best.nodes += 1
        return kernel.solve(self._model, self._work, 0, 0, 0, self._cutoff, tolerance)

    def _tighten(self, first: int, end: int, step: int, tolerance: float) -> bool:
        """Lower the leads of some states, last first. False if nothing in the node is left."""
        model, actions = self._model, self._model.features.shape[1]
        cutoff = self._cutoff if step == 0 else -math.inf
        self._settled = max(self._settled, cutoff)  # what is cut off is worth no more
        self._work.seen[:] = -np.inf
        each = actions**2 * (model.features.size + len(model.low) ** 2)
        stride = max(1, _WORK_IN_A_CALL // each)
        for last in range(end, first, -stride):
            self._budget.check()
            states = max(first, last - stride), last
            if kernel.solve(model, self._work, *states, step, cutoff, tolerance) == -math.inf:
                return False
        return True

    def _tighten_backward(self) -> bool:
        """The first leads of each step, from its own fit and those after it."""
        first, model = self._model.first_state.tolist(), self._model
        scales = model.radius / np.maximum(model.weight.max(axis=1), 1)
        return all(
            self._tighten(first[h], first[h + 1], h, _LOOSE * scales[h:].min())
            for h in reversed(range(1, len(scales)))
        )

    def _expand(self, bound: float) -> None:
        """Bound the node and tighten its leads, in turn, until that stops paying. Then branch."""
        work, gap = self._work, None
        while not self._hopeless(bound):
            tolerance = max(_LOOSE * min(bound - self._best.value, 0.1), _EXACT)
            bound = min(bound, self._bound(tolerance))
            if self._hopeless(bound):
                return
            self._report(bound)
            decided, choice = not work.lift.any(), self._choice()
            at_leaf = self._try_pattern(work.greedy.copy())
            if decided:
                self._settled = max(self._settled, min(bound, at_leaf))
                return
            if self._hopeless(bound):
                return
            earlier, gap = gap, bound - self._best.value
            if earlier is not None and not gap < _WORTH_REPEATING * earlier:
                self._branch(bound, *choice)
                return
            tolerance = max(_LOOSE * min(gap, 0.1), _EXACT)
            if not self._tighten(0, len(work.lift), 0, tolerance):
                return

    def _choice(self) -> tuple[int, int, int]:
        """The state whose ceiling adds most at the last point, its best action, and a rival."""
        model, work, steps = self._model, self._work, self._steps
        pull = (model.on_value * work.normal[steps - 1]).sum(axis=1)
        weight = np.maximum(pull, -pull / 10) + 1e-12
        weight /= np.bincount(steps, weight)[steps]
        weight[: len(model.start)] = 10 * model.start  # these decide which later states matter
        too_high = np.maximum(work.ceiling - work.f[np.arange(len(steps)), work.greedy], 0)
        urgency = weight * (too_high + work.lift / 100)
        state = int(np.where(work.lift > 0, urgency, -1).argmax())
        rivals = np.where(work.live[state], work.share[state], -1)
        rivals[work.greedy[state]] = -2
        return state, int(work.greedy[state]), int(rivals.argmax())

    def _branch(self, bound: float, state: int, favourite: int, rival: int) -> None:
        for behind, ahead in ((favourite, rival), (rival, favourite)):
            lead = self._work.lead.copy()
            lead[state, behind, ahead] = min(lead[state, behind, ahead], 0)
            self._push(bound, lead)

    def _try_pattern(self, actions: np.ndarray) -> float:
        """Solve the convex program in which these actions are greedy, and return its bound."""
        key, work = actions.tobytes(), self._work
        if key not in self._tried:
            node, states = work.lead.copy(), np.arange(len(actions))
            work.lead[:] = _UNBOUNDED * (1 - np.eye(node.shape[1]))
            work.lead[states, :, actions] = 0
            self._tried[key] = self._bound(_EXACT)
            work.lead[:] = node
            if self._tried[key] > self._cutoff:
                self._best.offer(self._function())
        return self._tried[key]

    def _function(self) -> Floats:
        functions = self._best.functions
        horizon, states, actions = functions.shape
        thetas, every = self._work.x.reshape(horizon, -1), np.arange(states * actions)
        layers = [
            functions.float_layer(h, every, domain.pulled_in(theta))
            for h, (domain, theta) in enumerate(zip(self._domains, thetas))
        ]
        return np.reshape(layers, functions.shape)
