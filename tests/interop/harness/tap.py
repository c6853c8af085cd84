"""Prints each mDNS packet on the interface with the given address, and sends each line of stdin.

Both are in hex. Only `network.Host` runs this, inside its namespace.
"""

import socket
import sys
import threading

GROUP, PORT = "224.0.0.251", 5353
LARGEST_PACKET = 9000

own = socket.inet_aton(sys.argv[1])
tap = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
tap.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
tap.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, own)
tap.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(GROUP) + own)
tap.bind((GROUP, PORT))


def hear():
    while True:
        print(tap.recv(LARGEST_PACKET).hex(), flush=True)


print("ready", flush=True)
threading.Thread(target=hear, daemon=True).start()
for line in sys.stdin:
    tap.sendto(bytes.fromhex(line), (GROUP, PORT))
