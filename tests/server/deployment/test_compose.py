"""Tests of the Compose file's configuration. test_failure_recovery.py runs its service commands."""

import ipaddress
import os
import re
import shutil
import stat
import subprocess

import pytest
import yaml

from tests.support.deployment import COMPOSE_FILE, ServerProcess

SERVICES = yaml.safe_load(COMPOSE_FILE.read_text())["services"]
SECRETS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}


def test_only_web_service_publishes_ports():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]


def test_every_long_running_service_has_healthcheck():
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["migrate"]


def _find_compose_command():
    """Return the command for Compose 2 or later, which validates a file without a Docker daemon."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            version_process = subprocess.run([*command, "version", "--short"], capture_output=True, text=True)
            if version_process.returncode == 0 and not version_process.stdout.startswith("1."):
                return command
    pytest.skip("Docker Compose 2 is not installed")


def test_compose_config_is_valid_and_requires_each_secret():
    arguments = [
        *_find_compose_command(),
        "--file",
        COMPOSE_FILE,
        "--env-file",
        os.devnull,
        "config",
        "--quiet",
    ]

    def run_compose_config(secrets):
        return subprocess.run(arguments, env=os.environ | secrets, capture_output=True, text=True)

    assert run_compose_config(SECRETS).returncode == 0
    for name in SECRETS:
        assert name in run_compose_config(SECRETS | {name: ""}).stderr


def resolve_environments(directory, variables):
    """Return the environment that Compose gives each Skillsight service, with `variables` in .env."""
    shutil.copy(COMPOSE_FILE, directory)
    (directory / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    inherited_environment = {
        name: value for name, value in os.environ.items() if not name.startswith("SKILLSIGHT_")
    }
    output = subprocess.check_output(
        [*_find_compose_command(), "config"], cwd=directory, env=inherited_environment
    )
    services = yaml.safe_load(output)["services"]
    return [services[name]["environment"] for name in ("migrate", "web", "worker")]


def test_urls_in_the_env_file_override_the_bundled_services(tmp_path):
    urls = {
        "SKILLSIGHT_DATABASE_URL": "postgresql://me:secret@db.example.edu/skills",
        "SKILLSIGHT_BROKER_URL": "rediss://:secret@redis.example.edu:6380/0",
    }
    for environment in resolve_environments(tmp_path, SECRETS | urls):
        assert urls.items() <= environment.items()


def test_defaults_use_the_bundled_services_and_trust_only_docker_gateways(tmp_path):
    for environment in resolve_environments(tmp_path, SECRETS | {"WORKERS": 3}):
        assert (
            environment["SKILLSIGHT_DATABASE_URL"] == "postgresql://skillsight:one@postgres:5432/skillsight"
        )
        assert environment["SKILLSIGHT_BROKER_URL"] == "redis://:two@redis:6379/0"
        assert environment["SKILLSIGHT_WORKERS_PER_MACHINE"] == "3"
        networks = list(map(ipaddress.ip_network, environment["SKILLSIGHT_TRUSTED_PROXIES"].split(",")))
        for address, expected in {"172.18.0.1": True, "192.168.65.1": True, "192.168.1.20": False}.items():
            assert any(ipaddress.ip_address(address) in network for network in networks) == expected


@pytest.mark.sqlite_only
def test_documented_backup_command_replaces_mode_644_file_with_mode_600(database, tmp_path):
    documentation = (COMPOSE_FILE.parent / "docs/server.md").read_text()
    [command] = re.findall(r"^.*docker compose run.*skillsight backup.*$", documentation, re.MULTILINE)
    script = "umask 022; " + command.replace("docker compose run --rm -T migrate ", "")
    backup_path = tmp_path / "skillsight-backup.gz"
    backup_path.touch(0o644)
    backup_process = ServerProcess(
        ["sh", "-c", script], tmp_path, {"SKILLSIGHT_DATA_DIR": str(database.settings.data_dir)}
    )
    assert backup_process.process.wait() == 0
    assert stat.S_IMODE(backup_path.stat().st_mode) == 0o600 and backup_path.stat().st_size > 0
