"""Making sockets in the commands' private network, which has a loopback and nothing else.

A socket belongs to the network in which it was made, whoever holds it. So a small process in
there makes sockets and hands them over, and no byte has to pass through it.
"""

import os
import socket
import subprocess
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import ClassVar

from kamchatka_tui.sandbox.network import socket_maker
from kamchatka_tui.sandbox.network.sockets import TABLE, listen, listening
from kamchatka_tui.sandbox.scripts import script_command

_MAKER = script_command(socket_maker)
_ANSWER_SECONDS = 10
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_FOR_JAVA = (
    "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port}",
    "-Dhttps.proxyHost={host} -Dhttps.proxyPort={port}",
    "-Daether.connector.http.useSystemProperties=true",
)
_OWN_LOOPBACK = "localhost,127.0.0.1,0.0.0.0,::1"


class Relay:
    """Makes sockets inside the network that the command line `enter` joins."""

    _has_worked: ClassVar[bool] = False
    """That depends only on the machine, so a program with many sessions needs one trial."""

    def __init__(self, enter: tuple[str, ...]) -> None:
        """If a trial is due, start the process that makes them, without waiting for it."""
        self._enter = enter
        self._held = ExitStack()
        self._making = self._held.enter_context(ExitStack())
        self._maker: subprocess.Popen[bytes] | None = None
        if not Relay._has_worked:
            self._start_maker()

    @cached_property
    def proxy(self) -> socket.socket:
        """Where commands find our proxy."""
        return self._held.enter_context(listen(self.make(socket.AF_INET), 0))

    @cached_property
    def table(self) -> socket.socket:
        """For asking the kernel about the sockets in there."""
        return self._held.enter_context(self.make(*TABLE))

    @cached_property
    def variables(self) -> dict[str, str]:
        """The variables that send a command to our proxy, in both lower and upper case."""
        host, port = self.proxy.getsockname()
        address = f"http://{host}:{port}"
        lower = dict.fromkeys(_PROXY_VARIABLES, address) | {"no_proxy": _OWN_LOOPBACK}
        java = " ".join(_FOR_JAVA).format(host=host, port=port)
        options = {"MAVEN_OPTS": java, "GRADLE_OPTS": java}
        # Npm's and git's own proxy settings outrank these variables. We override those settings
        # only if a variable names the user's proxy, so that ours can pass requests on to it.
        if any(os.environ.get(name) or os.environ.get(name.upper()) for name in _PROXY_VARIABLES):
            lower |= {"npm_config_proxy": address, "npm_config_https_proxy": address}
            options["GIT_CONFIG_PARAMETERS"] = f"'http.proxy={address}'"
        upper = {name.upper(): value for name, value in lower.items()}
        added = {
            name: f"{os.environ.get(name, '')} {one}".lstrip() for name, one in options.items()
        }
        return lower | upper | added | {"NODE_USE_ENV_PROXY": "1"}

    def works(self) -> bool:
        """Whether sockets can be made and listed in there on this machine."""
        with suppress(OSError):
            Relay._has_worked = Relay._has_worked or bool(self.variables and listening(self.table))
        self.rest()
        return Relay._has_worked

    def rest(self) -> None:
        """End the process, which takes memory and is seldom needed. `make` starts another."""
        self._making.close()

    def make(self, family: int, kind: int = socket.SOCK_STREAM, protocol: int = 0) -> socket.socket:
        """A new socket in there, as `socket.socket` gives one out here."""
        if self._maker is None or self._maker.poll() is not None:
            self._start_maker()
        self._channel.send(bytes((family, kind, protocol)))
        _, descriptors, *_ = socket.recv_fds(self._channel, 1, 1)
        if not descriptors:
            raise OSError("no socket could be made in the sandbox")
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        return made

    def close(self) -> None:
        self._held.close()

    def _start_maker(self) -> None:
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._making.enter_context(self._channel).settimeout(_ANSWER_SECONDS)
        with theirs:
            self._maker = subprocess.Popen(
                (*self._enter, *_MAKER),
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._making.enter_context(self._maker)
        self._making.callback(self._maker.kill)
