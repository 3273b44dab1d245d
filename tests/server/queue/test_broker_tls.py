"""rediss:// against a real Redis on loopback, whose self-signed certificate names only 127.0.0.1."""

import shlex
import subprocess
from types import SimpleNamespace

import pytest
from redis import ConnectionError as RedisConnectionError
from redis import Redis

from skillsight import InputError
from skillsight_server.queue.broker import Broker
from tests.support.deployment import ServerProcess
from tests.support.servers import find_free_port, wait_until

CERTIFICATE_COMMAND = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test "
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)
REDIS_COMMAND = (
    "redis-server --bind 127.0.0.1 --port 0 --tls-auth-clients no --tls-key-file key.pem "
    "--tls-cert-file certificate.pem --tls-port"
)


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("redis"), find_free_port()
    subprocess.run(shlex.split(CERTIFICATE_COMMAND), cwd=directory, check=True, capture_output=True)
    server = ServerProcess([*shlex.split(REDIS_COMMAND), str(port)], directory)
    server.wait_for_output("Ready to accept")
    yield SimpleNamespace(url=f"rediss://127.0.0.1:{port}/0", certificate=directory / "certificate.pem")
    server.kill()


def test_a_message_is_delivered_with_a_private_certificate_authority(tls_redis):
    url = f"{tls_redis.url}?ssl_ca_certs={tls_redis.certificate}"
    Broker(url).notify_queue("quick")
    with Redis.from_url(url) as redis:
        assert wait_until(lambda: redis.llen("quick")) == 1


def test_an_untrusted_certificate_or_host_name_is_reported_at_start(tls_redis):
    with pytest.raises(InputError, match=r"not trusted: self.signed certificate.*ssl_ca_certs"):
        Broker(tls_redis.url)
    with pytest.raises(InputError, match="not trusted: Hostname mismatch"):
        Broker(f"{tls_redis.url.replace('127.0.0.1', 'localhost')}?ssl_ca_certs={tls_redis.certificate}")


@pytest.mark.parametrize("method", ["connection_for_read", "connection_for_write"])
def test_celery_verifies_the_certificate_on_each_connection(tls_redis, monkeypatch, method):
    with monkeypatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(tls_redis.certificate))
        create_connection = getattr(Broker(tls_redis.url).celery, method)
        with create_connection() as connection:
            assert connection.channel().client.ping()
    with create_connection() as connection, pytest.raises(RedisConnectionError, match="verify failed"):
        connection.channel()
