"""The Jinja environment, with its formatting filters and globals."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from skillsight.errors import format_list
from skillsight.exports.analysis_tables import format_rows, format_statistic, list_undefined_reasons
from skillsight.exports.labels import format_item_model_title, format_model_title, format_p_value
from skillsight.formatting import (
    MISSING_TEXT,
    format_count,
    format_number,
    format_percent,
    format_probability,
    quote_name,
)
from skillsight.plots.analyses import plot_analysis
from skillsight.setting_fields import list_setting_fields
from skillsight_frontend.control_names import replace_option_names
from skillsight_frontend.sparklines import render_sparkline

STATIC_DIRECTORY = Path(__file__).parent / "static"


def add_break_opportunities(name: str) -> str:
    """Insert <wbr> after each underscore, so that a name such as "mixed_to_fraction" can wrap."""
    return Markup("_<wbr>").join(name.split("_"))


def format_timestamp(timestamp: datetime | None) -> str:
    """Return a <time> element in UTC, which page.js converts to the browser's time zone."""
    if timestamp is None:
        return MISSING_TEXT
    timestamp = timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    return Markup('<time datetime="{}">{:%d %b %Y, %H:%M} UTC</time>').format(
        timestamp.isoformat(), timestamp
    )


environment = Environment(
    loader=PackageLoader("skillsight_frontend"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
environment.filters.update(
    number=format_number,
    percent=format_percent,
    probability=format_probability,
    count=format_count,
    format_list=format_list,
    timestamp=format_timestamp,
    breakable=add_break_opportunities,
    quoted=quote_name,
    item_model_title=format_item_model_title,
    model_title=format_model_title,
    name_controls=replace_option_names,
    p_value=format_p_value,
    zip=zip,
)
environment.globals.update(
    generate_token=secrets.token_urlsafe,
    format_rows=format_rows,
    format_statistic=format_statistic,
    list_setting_fields=list_setting_fields,
    list_undefined_reasons=list_undefined_reasons,
    plot_analysis=plot_analysis,
    render_sparkline=render_sparkline,
)
environment.globals["ui"] = environment.get_template("ui.html").module


def render_template(template: str, **context: Any) -> str:
    return environment.get_template(template).render(context)
