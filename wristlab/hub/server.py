"""Start one Jupyter server, as its own account: `python -m wristlab.hub.server FILES`.

The files are delivered here and not by the Hub, so that root never writes in anybody's home.
"""

import os
import signal
import sys
from pathlib import Path

from wristlab.workspace import deliver_files, files_in


def main(files: str) -> None:
    os.umask(0o077)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # how the Hub stops us; `&` in a script ignores it
    os.environ["SHELL"] = "/bin/bash"  # the account itself has none, which keeps out SSH
    try:
        for name in deliver_files(files_in(Path(files)), Path.cwd()).outdated:
            print(f"Kept the edited {name}; its newer version is in {files}.", flush=True)
    except (OSError, ValueError) as error:  # without a server, nobody could mend their home
        print(f"The course's files were not delivered: {error}", flush=True)
    server = Path(sys.executable).with_name("jupyterhub-singleuser")
    os.execv(server, [str(server)])


if __name__ == "__main__":
    main(sys.argv[1])
