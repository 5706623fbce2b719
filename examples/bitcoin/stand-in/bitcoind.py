"""Stands in for a Bitcoin node: answers getblockchaininfo on a free loopback port, a little further along each time.

Prints a Secret that holds its address and fresh credentials, and then serves in the background.
"""

import argparse
import base64
import json
import os
import secrets
from http.server import BaseHTTPRequestHandler, HTTPServer

HEADERS = 900_000


def handler(authorization: str, first_block: int, blocks_per_call: int) -> type[BaseHTTPRequestHandler]:
    blocks = first_block

    class Rpc(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            nonlocal blocks
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["Authorization"] != authorization:
                return self.send_error(401)
            if request["method"] != "getblockchaininfo":
                return self.send_error(404)
            result = {"blocks": blocks, "headers": HEADERS, "initialblockdownload": blocks < HEADERS}
            blocks = min(HEADERS, blocks + blocks_per_call)
            body = json.dumps({"id": request["id"], "error": None, "result": result}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return Rpc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-block", type=int, default=0)
    parser.add_argument("--blocks-per-call", type=int, default=HEADERS // 3)
    args = parser.parse_args()

    username, password = "operator", secrets.token_hex(16)
    authorization = "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
    server = HTTPServer(("127.0.0.1", 0), handler(authorization, args.first_block, args.blocks_per_call))
    data = {"url": f"http://127.0.0.1:{server.server_port}", "username": username, "password": password}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "bitcoin-rpc"}, "stringData": data}
    print(json.dumps(secret), flush=True)

    if os.fork() == 0:
        os.close(1)  # Whoever reads the Secret waits for the end of it.
        server.serve_forever()


if __name__ == "__main__":
    main()
