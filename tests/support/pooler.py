"""A pgbouncer as a user would set one up, apart from the kit's own."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from rowhop.server import machine
from tests.support.database import Database, wait_until


@contextmanager
def behind_pooler(program, db, mode, size=20):
    """The same database, reached through the pooler."""
    folder = Path(tempfile.mkdtemp(prefix="rowhop-test-", dir="/tmp"))
    server = " ".join(
        f"{key}='{value}'" for key, value in conninfo_to_dict(db.dsn).items() if value
    )
    (folder / "pooler.ini").write_text(
        f"[databases]\npooled = {server}\n[pgbouncer]\nlisten_addr =\nlisten_port = 6432\n"
        f"unix_socket_dir = {folder}\nauth_type = any\npool_mode = {mode}\n"
        f"default_pool_size = {size}\nserver_round_robin = 1\n"
    )
    account = machine.server_account()
    account.own(folder)
    dsn = make_conninfo("", host=str(folder), port=6432, dbname="pooled", user="anybody")
    with subprocess.Popen(
        [program, folder / "pooler.ini"], stderr=subprocess.DEVNULL, cwd="/", **account.switch()
    ) as process:
        try:
            wait_until(lambda: pq.PGconn.ping(dsn.encode()) == pq.Ping.OK)
            yield Database(dsn, db.folder)
        finally:
            process.kill()
            shutil.rmtree(folder)
