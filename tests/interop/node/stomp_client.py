"""Sends three messages, receives them, and acknowledges the first two: stomp_client.py PORT VERSION QUEUE [CA_FILE]"""

import queue
import sys

import stomp

port, version, destination, *authority = sys.argv[1:]
address = [("127.0.0.1", int(port))]
connection = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}[version](address)
if authority:
    connection.set_ssl(address, ca_certs=authority[0], cert_validator=None)
frames = queue.Queue()


class Listener(stomp.ConnectionListener):
    on_message = on_receipt = on_error = staticmethod(frames.put)


connection.set_listener("", Listener())
connection.connect("ann", "se:cret", wait=True)
for body in ("one", "größe", "not acknowledged"):
    connection.send(destination, body, headers={"note": "a:b"})
connection.subscribe(destination, id="1", ack="client")
messages = [frames.get(timeout=30) for _ in range(3)]
for message in messages:
    print(message.body, message.headers["note"])

headers = messages[1].headers
naming = {"1.0": ["message-id"], "1.1": ["message-id", "subscription"], "1.2": ["ack"]}[version]
connection.ack(*(headers[name] for name in naming), receipt="acknowledged")
print(frames.get(timeout=30).headers["receipt-id"])
connection.disconnect()
