"""What the program starts as its adapter. It hands its pipes to the process that has the function, and waits."""

import json
import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(sys.argv[1])
        socket.send_fds(connection, [b"pipes"], [0, 1, 2])
        connection.sendall(json.dumps(dict(os.environ)).encode() + b"\n")
        sys.exit(connection.recv(1) != b"0")
