"""Notifies Celery workers through Redis.

A message has only a queue name, and the worker claims the next job from the jobs table. A duplicate message
therefore has no effect, the periodic recovery check resends a lost message, and scheduling stays fair.
"""

import logging
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from skillsight.errors import InputError

log = logging.getLogger(__name__)

CELERY_TASK_NAME = "skillsight.drain"
TLS_OPTIONS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


class Broker:
    def __init__(self, url: str) -> None:
        try:
            _ping_redis(url)
        except RedisError as error:
            if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
                raise InputError(
                    f"The TLS certificate of Redis is not trusted: {cause.verify_message.rstrip('.')}. "
                    "Use its host name in SKILLSIGHT_BROKER_URL and, for a private certificate authority, "
                    "append ?ssl_ca_certs=/path/to/ca.pem."
                ) from None
            raise InputError("Redis does not answer. Start it, or correct SKILLSIGHT_BROKER_URL.") from None
        self.celery = Celery("skillsight", broker=url)
        self.celery.conf.update(
            # Without TLS options, kombu accepts any certificate on a rediss:// connection.
            broker_use_ssl=TLS_OPTIONS if urlsplit(url).scheme == "rediss" else False,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_keepalive": True},
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )
        # Messages are sent in the background, so that no request blocks on Redis.
        self._executor = ThreadPoolExecutor(1)

    def notify_queue(self, queue_name: str) -> None:
        self._executor.submit(self._send_notification, queue_name)

    def _send_notification(self, queue_name: str) -> None:
        try:
            with self.celery.connection_for_write(transport_options={"max_retries": 0}) as connection:
                self.celery.send_task(CELERY_TASK_NAME, queue=queue_name, connection=connection)
        except OperationalError, RedisError:
            log.warning("Redis is unreachable; queued jobs will start when it is reachable again")


def is_broker_reachable(url: str) -> bool:
    try:
        _ping_redis(url)
    except RedisError:
        return False
    return True


def _ping_redis(url: str) -> None:
    with Redis.from_url(url, socket_timeout=2, socket_connect_timeout=2, retry=None) as redis:
        redis.ping()
