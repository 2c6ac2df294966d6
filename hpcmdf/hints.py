"""The types of the libraries that are slow to import. Annotating with these loads none of them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import astropy.table
    import matplotlib.axes
    import matplotlib.figure

type Table = astropy.table.Table
type Axes = matplotlib.axes.Axes
type Figure = matplotlib.figure.Figure
