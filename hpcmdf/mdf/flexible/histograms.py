"""Sums the compressed stars of every sample into one histogram for each channel."""

from collections.abc import Sequence

import numpy as np

from hpcmdf.core.work import Arrays, pack_json, unpack_json
from hpcmdf.errors import InputError, did_you_mean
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

    Channels are in the order of their groups. `part_channel` gives the channel of each part of each
    sample in turn.
    """
    parts = [
        (number, index, part)
        for number, sample in enumerate(samples)
        for index, part in enumerate(unpack_json(sample["parts"]))
    ]
    group_of = _groups_by_label({part["label"] for _, _, part in parts}, fit)
    names = sorted(set(group_of.values()))
    keys = [(names.index(group_of[part["label"]]), s, part["grade"]) for s, _, part in parts]
    channels = sorted(set(keys))
    counts, errors, membership = [], np.zeros((len(channels), 2, _ERROR_SIZES)), []
    for row, channel in enumerate(channels):
        sample = samples[channel[1]]
        own = [part for part, key in zip(parts, keys, strict=True) if key == channel]
        chosen = np.isin(sample["star_part"], [index for _, index, _ in own])
        nodes = Nodes(*(values[chosen] for values in Nodes.of(sample, "star")))
        counts.append(np.histogram(nodes.feh, CELL_EDGES, weights=nodes.weight)[0])
        variances, weights = error_rule(nodes, _ERROR_SIZES)
        errors[row, :, : len(weights)] = variances, weights
        members = sum(part["members"] for _, _, part in own)
        membership.append(members / sum(part["size"] for _, _, part in own))
    zero_points = [
        (each.zero_point, _ZERO_POINT_ERR * (number > 0) if err is None else err)
        for number, each in enumerate(options)
        for err in [each.zero_point_err]
    ]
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
        "group": np.array([channel[0] for channel in channels]),
        "sample": np.array([channel[1] for channel in channels]),
        "counts": np.array(counts),
        "errors": errors,
        "membership": np.array(membership),
        "windows": np.array([each.window or (-np.inf, np.inf) for each in options]),
        "zero_points": np.array(zero_points),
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
    return group_of


def _selection_on_grid(options: SampleOptions) -> np.ndarray:
    if options.selection is None:
        return np.ones_like(GRID)
    return np.interp(GRID, options.selection.feh, options.selection.chance) / max(
        options.selection.chance
    )
