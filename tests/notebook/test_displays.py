"""Objects print as short tables, and figures are those of the pages."""

import json

import numpy as np
import plotly.graph_objects
import pytest
from typer.testing import CliRunner

import skillsight
from skillsight.plots.estimates import plot_item_parameters
from skillsight_cli import app
from tests.notebook.conftest import Q


def assert_short_tables(value):
    assert len(repr(value)) < 4_000
    assert "<table" in value._repr_html_()
    assert "<b>" not in value._repr_html_()


def test_a_result_and_its_parts_print_short_tables(result):
    for value in (result, result.summary(), result.calibration, result.data, result.data.q):
        assert_short_tables(value)
    assert f"{result.summary()['skills'][0]['mastered_share']:.3f}" in repr(result)
    assert "&lt;b&gt;carry" in result._repr_html_()
    assert ("not converged" in repr(result)) != result.summary()["fit"]["converged"]
    if result.data.occasions:
        assert_short_tables(result.current)
        assert "gain_probability" in repr(result)


def test_a_result_with_groups_prints_their_differences(results):
    difference = results["em"].summary()["group_differences"][0]
    table_text = repr(results["em"]).partition("Differences between groups")[2]
    assert f"{difference['low']:.3f}" in table_text
    share_text = repr(results["em"]).partition("Groups")[2].partition("Differences")[0]
    assert f"{results['em'].to_frame('group_shares')['low'][0]:.3f}" in share_text


def test_simulation_with_400_items_prints_short_tables():
    assert_short_tables(skillsight.simulate(np.tile(np.eye(4), (100, 1)), students=5))


def test_analysis_results_print_short_tables(evaluation):
    assert_short_tables(evaluation)
    for name, analysis_result in evaluation.items():
        assert name in repr(evaluation)
        assert analysis_result.sentence in repr(analysis_result)
        assert len(repr(analysis_result)) < 5_000


def test_the_summary_and_the_evaluation_are_dicts(results, evaluation):
    summary = results["em"].summary()
    assert json.loads(json.dumps(summary)) == summary
    assert isinstance(evaluation, dict)


def test_every_listed_plot_is_a_plotly_figure(result):
    for name in result.list_plots():
        figure = result.plot(name)
        assert isinstance(figure, plotly.graph_objects.Figure)
        assert all(len(trace.x) for trace in figure.data), name


def test_the_plots_depend_on_the_fit(results):
    assert results["em"].list_plots() == ["items", "groups"]
    assert results["transition"].list_plots()[1:] == [
        "growth",
        "transitions",
        "trace",
        "density",
        "autocorrelation",
    ]
    with pytest.raises(skillsight.InputError, match=r"no plot 'trace'\. Choose from items and groups"):
        results["em"].plot("trace")


def test_the_item_plot_has_the_traces_of_the_page(results):
    result = results["em"]
    page_figure = plot_item_parameters(result.data.q.items, result.summary()["items"])
    expected = plotly.graph_objects.Figure(json.loads(page_figure.to_json()))
    assert result.plot("items").data == expected.data


def test_the_trace_plot_shows_the_named_parameter(results):
    result = results["higher-order"]
    figure = result.plot("trace", "guess[E2]")
    np.testing.assert_allclose(figure.data[1].y, result.draws["guess"][1, :, 1], atol=1e-6)


def test_every_plot_of_an_analysis_result_is_a_plotly_figure(evaluation):
    for analysis_result in evaluation.values():
        for index, plot in enumerate(analysis_result.plots):
            assert analysis_result.plot(index).data == analysis_result.plot(plot.title).data != ()
    buttons = evaluation["success"].plot().layout.updatemenus[0].buttons
    assert [button.label for button in buttons] == Q["item"].tolist()
    assert buttons[1].args[0]["visible"] == [False, True] + [False] * 7


@pytest.mark.parametrize(
    ("arguments", "expected_names"),
    [(["fit", "--group", "school"], {"items", "groups"}), (["evaluate", "--analysis", "q3"], {"q3_1"})],
)
def test_the_output_directory_has_the_figures(data, tmp_path, monkeypatch, arguments, expected_names):
    monkeypatch.chdir(tmp_path)
    data.take(np.arange(20)).to_frame().to_csv("responses.csv", index=False)
    Q.to_csv("q.csv", index=False)
    flags = ["responses.csv", "q.csv", "--model", "dina", "--engine", "em", "--out", "out"]

    assert CliRunner().invoke(app, arguments + flags, catch_exceptions=False).exit_code == 0

    assert {path.stem for path in tmp_path.glob("out/figures/*.html")} == expected_names
    assert (tmp_path / "out/figures/plotly.min.js").exists()


def test_q_estimate_prints_and_plots_its_probabilities(data):
    estimate = skillsight.estimate_q(data, skills=2, starts=2, iterations=40)
    assert f"{estimate.probabilities[0, 0]:.3f}" in repr(estimate)
    assert "<table" in estimate._repr_html_()
    np.testing.assert_allclose(estimate.plot().data[0].z, estimate.probabilities, atol=1e-6)
