"""The socket that clients connect to."""

from dataclasses import dataclass

import zmq
from zmq.auth.thread import ThreadAuthenticator

from pointsplat.link.key import HOST, Key
from pointsplat.link.messages import MAX_MESSAGE_BYTES


@dataclass(frozen=True)
class _AllowList:
    public_keys: frozenset[bytes]

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self.public_keys


def listen(context: zmq.Context) -> tuple[zmq.Socket, Key]:
    """An encrypted socket on a free loopback port, and the only key that it accepts."""
    (server_public, server_secret), (client_public, client_secret) = zmq.curve_keypair(), zmq.curve_keypair()
    # CURVE alone admits anyone who knows the server's public key.
    authenticator = ThreadAuthenticator(context)
    authenticator.start()
    authenticator.configure_curve_callback(credentials_provider=_AllowList(frozenset([client_public])))
    socket = context.socket(zmq.ROUTER)
    socket.curve_server, socket.curve_secretkey = True, server_secret
    socket.router_mandatory = True  # sending to a client that has gone raises, which ends its session
    socket.maxmsgsize, socket.linger = MAX_MESSAGE_BYTES, 0
    port = socket.bind_to_random_port(HOST)
    return socket, Key(port, server_public.decode(), client_public.decode(), client_secret.decode())
