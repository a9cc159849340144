"""Which columns go with the target most closely, each on its own?"""

import numpy as np

from slopewise.design.factors import Factor
from slopewise.diagnostics.evidence import Evidence

# So many are worth a look in the sample, if their terms explain this share of the target.
SUSPECTS, LEAST_RELATED = 4, 0.05


def most_related(evidence: Evidence) -> list[Factor]:
    """Return the factors whose terms have the largest squared correlations with the target."""
    moments, layout = evidence.moments, evidence.layout
    if evidence.result.classes:
        sums = evidence.predictor.design.mapping.gather(evidence.by_class)
        scatter = sums[0] * (1 - sums[0] / moments.weight)
    else:
        sums, scatter = moments.xy, np.array([moments.target_scatter])
    lengths = np.outer(np.sqrt(moments.variance * moments.weight), np.sqrt(scatter))
    centred = sums - np.outer(moments.mean, sums[0])
    squares = ((centred / np.where(lengths > 0, lengths, np.inf)) ** 2).max(axis=1)
    related = np.bincount(evidence.owners[1:], squares[1:], len(layout.effects))
    order = np.argsort(-related, kind="stable")[: np.sum(related >= LEAST_RELATED)]
    effects = (layout.effects[k] for k in order)
    return [effect.factors[0] for effect in effects if len(effect.factors) == 1][:SUSPECTS]
