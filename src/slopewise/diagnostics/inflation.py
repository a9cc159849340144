"""How much the other columns inflate the variance of each column's coefficients."""

from typing import NamedTuple

import numpy as np

from slopewise.blocks.block import Indices
from slopewise.blocks.bordered import chosen_columns
from slopewise.blocks.covariance import Covariance
from slopewise.blocks.mapped import Mapping
from slopewise.design.layout import Layout
from slopewise.solvers.cholesky import cholesky
from slopewise.summaries.moments import Moments

# A column with more terms would need determinants that cost as much as the fit.
MOST_TERMS = 200


class Inflation(NamedTuple):
    """Each column's variance inflation factor, with its terms and their covariance.

    For a column of several terms it is Fox and Monette's generalised factor, to the power of one
    over their number. That is on the scale of a plain one, and ignores how levels are coded.
    """

    factors: dict[str, float]
    terms: dict[str, Indices]
    inverse: Covariance

    @classmethod
    def of(cls, layout: Layout, moments: Moments, inverse: Covariance) -> "Inflation":
        """Measure the main effects, given (XᵀWX)⁻¹ with zeros for terms left out."""
        own: dict[str, list[int]] = {}
        for effect, span in zip(layout.effects, layout.term_spans, strict=True):
            if len(effect.columns) == 1:
                own.setdefault(effect.columns[0], []).extend(range(span.start, span.stop))
        main = np.sort(np.concatenate([[0], *own.values()]).astype(np.intp))
        if len(main) < len(moments.xx):
            # A product resembles its parts by construction, which harms no prediction or test.
            chosen = Mapping.choosing(main, len(moments.xx))
            inverse = cholesky(chosen.gather_both(moments.xx)).inverse().mapped(chosen, 1)
        all_sums, spread = moments.sums, np.sqrt(moments.variance * moments.weight)
        plain = inverse.variances * spread**2
        terms = {name: np.array([t for t in each if plain[t] > 0]) for name, each in own.items()}
        terms = {name: each for name, each in terms.items() if 0 < len(each) <= MOST_TERMS}

        def factor(each: Indices) -> float:
            if len(each) == 1:
                return float(plain[each[0]])
            sums, scale = all_sums[each], spread[each]
            scatter = chosen_columns(moments.xx, each)[each] - np.outer(sums, sums / moments.weight)
            units = np.outer(scale, scale)
            both = np.stack([scatter / units, inverse.take(each).matrix * units])
            return float(np.exp(np.linalg.slogdet(both).logabsdet.sum() / len(each)))

        return cls({name: max(factor(each), 1.0) for name, each in terms.items()}, terms, inverse)

    def partner(self, name: str) -> str:
        """Return the column whose coefficients are most entangled with a column's."""
        lengths = np.sqrt(self.inverse.variances).clip(min=np.finfo(float).tiny)
        own = self.terms[name]
        picks = np.arange(len(lengths))[:, None] == own
        overlap = self.inverse.times(picks / lengths[own]) / lengths[:, None]
        strength = np.abs(overlap).max(axis=1).tolist()
        others = {k: max(strength[t] for t in each) for k, each in self.terms.items() if k != name}
        return max(others, key=others.__getitem__, default=name)
