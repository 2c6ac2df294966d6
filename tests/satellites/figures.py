"""Draw every figure of a report's section."""

from matplotlib.figure import Figure


def stamps_of(section):
    for chart in section.charts.values():
        figure = Figure()
        chart.draw(figure)
        assert figure.axes[0].has_data()
        yield figure.axes[0].get_title(loc="right")
