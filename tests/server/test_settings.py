import re
import stat
from pathlib import Path

import pytest

from skillsight import InputError
from skillsight_server.database import Database
from skillsight_server.queue.broker import Broker
from skillsight_server.settings import ENV_PREFIX, Settings
from tests.support.servers import reserve_closed_port


@pytest.mark.parametrize(
    ("name", "value", "expected_message"),
    [
        (
            "DATABASE_URL",
            "mysql://me:hidden@localhost/x",
            "SKILLSIGHT_DATABASE_URL: write it as postgresql://",
        ),
        ("DATABASE_URL", "postgresql://me:hidden@localhost:port/x", "write it as postgresql://"),
        ("BROKER_URL", "amqp://me:hidden@localhost", "write it as redis://"),
        ("BROKER_URL", "redis://:hidden@localhost", "Set SKILLSIGHT_DATABASE_URL too"),
        ("PUBLIC_URL", "skills.example.edu", "https://skills.example.edu"),
        ("PUBLIC_URL", "https://example.edu/skills", "with no path"),
        ("OIDC_CLIENT_SECRET", "hidden", "SKILLSIGHT_OIDC_ISSUER"),
        ("JOBS_PER_USER", "many", "SKILLSIGHT_JOBS_PER_USER: give a whole number"),
        ("DATABSE_URL", "postgresql://me:hidden@localhost/x", "Did you mean SKILLSIGHT_DATABASE_URL"),
    ],
)
def test_invalid_setting_error_suggests_fix_and_omits_value(monkeypatch, name, value, expected_message):
    monkeypatch.setenv(ENV_PREFIX + name, value)
    with pytest.raises(InputError, match=expected_message) as error:
        Settings.from_environment()
    assert "hidden" not in str(error.value)


def test_public_url_is_normalized_to_origin():
    assert Settings(public_url="HTTPS://Skills.example.edu:443/").public_url == "https://skills.example.edu"


def test_unreachable_database_or_broker_raises_with_suggested_fix():
    with reserve_closed_port() as port:
        with pytest.raises(InputError, match="Start Postgres"):
            Database(Settings(database_url=f"postgresql://me@127.0.0.1:{port}/x")).verify_connection()
        with pytest.raises(InputError, match="SKILLSIGHT_BROKER_URL"):
            Broker(f"redis://127.0.0.1:{port}")


@pytest.mark.parametrize(("other_files", "mode"), [([], 0o700), (["notes.txt"], 0o755)])
def test_database_file_is_private_and_data_dir_mode_changes_only_when_empty(tmp_path, other_files, mode):
    tmp_path.chmod(0o755)
    for name in other_files:
        (tmp_path / name).touch()
    Database(Settings(data_dir=tmp_path))
    assert stat.S_IMODE(tmp_path.stat().st_mode) == mode
    assert stat.S_IMODE((tmp_path / "skillsight.sqlite").stat().st_mode) == 0o600


def test_settings_documentation_lists_every_setting():
    documentation = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert set(re.findall(rf"\| `{ENV_PREFIX}(\w+)`", documentation)) == {
        name.upper() for name in Settings.model_fields
    }
