"""Sums the compressed stars of every sample into one histogram for each channel."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays, pack_json, unpack_json
from hpcmdf.errors import InputError, did_you_mean
from hpcmdf.io.tables.cells import lookalikes
from hpcmdf.mdf.flexible.layout import CELL_EDGES, GRID
from hpcmdf.mdf.flexible.settings import MOST_GROUPS, SampleOptions
from hpcmdf.mdf.settings import FitOptions
from hpcmdf.mdf.stars.compression import Nodes, error_rule

_ERROR_SIZES = 5
"""Each channel's errors in [Fe/H] are represented by at most this many weighted values."""
_ZERO_POINT_ERR = 0.2
"""The default error in dex of the zero point of each sample but the first, which sets the scale."""


def sum_histograms(
    samples: Sequence[Arrays], options: Sequence[SampleOptions], fit: FitOptions
) -> Arrays:
    """Return the few arrays that the model needs, from what `prepare` made of each sample.

    A "part" is a sample's stars of one label and one grade of membership. A channel joins the
    parts whose labels are one group. Channels are in the order of their groups.

    - By channel: its `group`, its `sample`, its mean `membership`, its `counts` in each cell, and
      its `errors`, which are a row of variances and a row of their weights.
    - By sample: its `windows`, its `zero_points` with their errors, and its `selections` on `GRID`.
    - `part_channel` is the channel of each part of each sample in turn.
    - `known_groups` is the group of each known progenitor, or -1 if it may be in any.
    """
    parts = [
        part | {"sample": number, "index": index}
        for number, sample in enumerate(samples)
        for index, part in enumerate(unpack_json(sample["parts"]))
    ]
    group_of = _groups_by_label({part["label"] for part in parts}, fit)
    names = sorted(set(group_of.values()))
    keys = [(names.index(group_of[part["label"]]), part["sample"], part["grade"]) for part in parts]
    channels = sorted(set(keys))
    counts, errors, membership = [], np.zeros((len(channels), 2, _ERROR_SIZES)), []
    for row, channel in enumerate(channels):
        own = [part for part, key in zip(parts, keys, strict=True) if key == channel]
        sample = samples[own[0]["sample"]]
        chosen = np.isin(sample["star_part"], [part["index"] for part in own])
        nodes = Nodes(*(values[chosen] for values in Nodes.of(sample, "star")))
        counts.append(np.histogram(nodes.feh, CELL_EDGES, weights=nodes.weight)[0])
        variances, weights = error_rule(nodes, _ERROR_SIZES)
        errors[row, :, : len(weights)] = variances, weights
        membership.append(sum(part["members"] for part in own) / sum(part["size"] for part in own))
    return {
        "group_names": pack_json(names),
        "known_groups": np.array(
            [
                -1 if known.group is None else names.index(group_of.get(known.group, known.group))
                for known in fit.known.values()
            ],
            np.int64,
        ),
        "part_channel": np.array([channels.index(key) for key in keys]),
        "group": np.array([group for group, _, _ in channels]),
        "sample": np.array([sample for _, sample, _ in channels]),
        "counts": np.array(counts),
        "errors": errors,
        "membership": np.array(membership),
        "windows": np.array([each.window or (-np.inf, np.inf) for each in options]),
        "zero_points": np.array([_zero_point(*each) for each in enumerate(options)]),
        "selections": np.array([_selection_on_grid(each) for each in options]),
    }


def _groups_by_label(labels: set[str], fit: FitOptions) -> dict[str, str]:
    """Map each label to its group. Labels are their own groups unless `same_galaxy` joins them."""
    merged = {label: name for name, each in fit.same_galaxy.items() for label in each}
    group_of = {label: merged.get(label, label) for label in labels}
    named = [("same_galaxy", label, labels) for label in merged]
    named += [
        (f"known.{name}.group", known.group, labels | set(group_of.values()))
        for name, known in fit.known.items()
        if known.group is not None
    ]
    for setting, label, choices in named:
        if label not in choices:
            advice = did_you_mean(label, sorted(choices - {""})) if choices - {""} else ""
            raise InputError(
                f"`{setting}` names the group {label!r}, but no star has that label. "
                f"{advice or 'Give the stars `groups`.'}"
            )
    if (n_groups := len(set(group_of.values()))) > MOST_GROUPS:
        raise InputError(
            f"The stars are in {n_groups} groups, and the limit is {MOST_GROUPS}. Leave the "
            "smallest unlabelled, or join them with `same_galaxy`."
        )
    if fit.wrong_labels and len(set(group_of.values()) - {""}) < 2:
        raise InputError("`wrong_labels` needs stars with at least two different labels.")
    if pair := lookalikes(group_of.values()):  # Taking them for two would invent a galaxy.
        raise InputError(
            f"`groups` has both the labels {pair[0]!r} and {pair[1]!r}. If they are one group, "
            "spell them alike or join them with `same_galaxy`. If not, rename one."
        )
    return group_of


def _zero_point(number: int, options: SampleOptions) -> tuple[float, float]:
    usual_err = _ZERO_POINT_ERR if number else 0.0
    err = options.zero_point_err
    return options.zero_point, usual_err if err is None else err


def _selection_on_grid(options: SampleOptions) -> np.ndarray:
    if options.selection is None:
        return np.ones_like(GRID)
    return np.interp(GRID, options.selection.feh, options.selection.chance) / max(
        options.selection.chance
    )
