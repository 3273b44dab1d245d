"""Page templates, static files and their filters."""

from skillsight_frontend.rendering import STATIC_DIRECTORY, environment, render_template

__all__ = ["STATIC_DIRECTORY", "environment", "render_template"]
