"""skillsight migrate"""

from skillsight_cli.installation import DataDir, open_database


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database's tables up to date."""
    from skillsight_server import schema

    schema.migrate_database(open_database(data_dir))
