import socket

from hman_control.runtime.messages import Link, frame
from scripts.harness.waiting import eventually


def test_everything_sent_arrives_in_order_though_the_reader_was_away():
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = Link(socket.create_connection(server.getsockname()))
        receiver = Link(server.accept()[0])
    items, received = [bytes([n]) * (n * 3000) for n in range(100)], []
    for item in items:
        sender.send(frame([item]))
    assert sender.unsent

    def pass_on():
        sender.send()
        received.extend(receiver.receive())

    eventually(lambda: not sender.unsent, pass_on)
    sender.socket.close()
    eventually(lambda: receiver.closed, lambda: received.extend(receiver.receive()))
    receiver.socket.close()
    assert received == items
