"""skillsight analyses"""

import typer


def analyses() -> None:
    """List the analyses and their settings."""
    from skillsight.evaluation import ANALYSES
    from skillsight.setting_fields import list_setting_fields

    for name, analysis in ANALYSES.items():
        typer.echo(f"{name:16} {analysis.question}{' (slow)' * analysis.is_slow}")
        for setting in list_setting_fields(analysis.settings, {}):
            typer.echo(f"{'':18} {setting.name}={setting.value}  {setting.hint or ''}")
