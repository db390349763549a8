"""A link to the tests' server that can hold traffic back, as a slow or broken network would."""

import socket
from contextlib import contextmanager, suppress
from threading import Thread

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from rowhop.server import tied


@contextmanager
def link_to(db, on_send):
    """Yields a connection string. `on_send(data, first)` sees all that a client sends, and may
    block to hold it back; `first` says that the data opens a connection."""
    server = conninfo_to_dict(db.dsn)
    name = f".s.PGSQL.{server['port']}"

    def carry(source, sink, watch):
        with source, suppress(OSError):
            first = True
            while data := source.recv(1 << 16):
                watch(data, first)
                sink.sendall(data)
                first = False
            sink.shutdown(socket.SHUT_RDWR)

    def accept(listener):
        with suppress(OSError):
            while True:
                client, upstream = listener.accept()[0], socket.socket(socket.AF_UNIX)
                upstream.connect(f"{server['host']}/{name}")
                for arguments in [(client, upstream, on_send), (upstream, client, lambda *_: None)]:
                    Thread(target=carry, args=arguments, daemon=True).start()

    with tied.folder("rowhop-test-") as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / name))
        listener.listen(100)
        Thread(target=accept, args=[listener], daemon=True).start()
        try:
            yield make_conninfo(db.dsn, host=str(folder), connect_timeout=100)
        finally:
            listener.shutdown(socket.SHUT_RDWR)
