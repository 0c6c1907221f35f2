"""Check that a Hub can run here, and run it."""

import fcntl
import importlib.util
import ipaddress
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wristlab.hub.site import Site


def check_needs(ip: str, https: bool) -> None:
    if not importlib.util.find_spec("jupyterhub"):
        raise ValueError("JupyterHub is not installed. `python run.py hub` installs it.")
    if not shutil.which("configurable-http-proxy"):
        raise ValueError(
            "JupyterHub's proxy is not installed. Install Node.js and npm, then run:\n"
            "    sudo npm install --global configurable-http-proxy"
        )
    if not (ipaddress.ip_address(ip).is_loopback or https):
        raise ValueError(
            f"On {ip}, passwords would cross the network unencrypted. Add --https CERTIFICATE KEY, "
            "or keep the default address and put your own HTTPS proxy in front."
        )


@contextmanager
def reserved(site: Site, ip: str, port: int) -> Iterator[None]:
    """Hold the folder, so that a second start cannot reinstall under a running Hub."""
    with (site.private / "lock").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(
                f"The Hub in {site.root} is already running. To add people, use `wristlab hub add`."
            ) from None
        # After a crash the old proxy may hold the ports. JupyterHub ends it.
        if not (site.private / "jupyterhub-proxy.pid").exists():
            for address in ((ip, port), ("127.0.0.1", port + 1), ("127.0.0.1", port + 2)):
                family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
                try:
                    socket.create_server(address, family=family).close()
                except OSError as error:
                    raise OSError(
                        f"{error.strerror}. The Hub needs ports {port} to {port + 2}: "
                        "choose others with --port."
                    ) from None
        yield


def serve(
    site: Site, ip: str, port: int, https: tuple[Path, Path] | None, data: dict[str, str]
) -> None:
    """Run until interrupted. A jupyterhub_config.py in private/ overrides our settings."""
    from jupyterhub.app import JupyterHub

    from wristlab.hub.config import hub_config

    config = hub_config(site, ip, port, data)
    if https:
        config.JupyterHub.ssl_cert, config.JupyterHub.ssl_key = map(str, https)
    os.chdir(site.private)
    JupyterHub.instance(config=config)
    address = f"{'https' if https else 'http'}://{f'[{ip}]' if ':' in ip else ip}:{port}"
    print(f"Starting the Hub at {address}. Ctrl+C stops it, and everyone's servers.", flush=True)
    JupyterHub.launch_instance([])
