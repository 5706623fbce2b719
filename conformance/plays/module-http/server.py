import gzip
import hashlib
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from json import dumps
from pathlib import Path
from urllib.request import parse_http_list, parse_keqv_list

SHOWN = ("authorization", "content-type", "cookie", "user-agent", "x-number")


def md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/text":
            self.reply(200, b"hello\n", {"Content-Type": "text/plain"})
        elif self.path == "/gzip":
            self.reply(200, gzip.compress(b"hello", 0), {"Content-Encoding": "gzip"})
        elif self.path == "/absent":
            self.reply(404, b'{"error": "gone"}', {"Content-Type": "application/problem+json"})
        elif self.path == "/redirect":
            self.reply(302, b"", {"Location": "/echo", "Set-Cookie": "visit=1; Path=/"})
        elif self.path == "/private" and "Authorization" not in self.headers:
            self.reply(401, b"", {"WWW-Authenticate": 'Basic realm="test"'})
        elif self.path == "/digest":
            challenge = {"WWW-Authenticate": 'Digest realm="test", nonce="n1", qop="auth"'}
            self.reply(200 if self.digest_holds() else 401, b"", challenge)
        else:
            headers = {name: self.headers[name] for name in SHOWN if name in self.headers}
            seen = {"method": self.command, "path": self.path, "body": body, "headers": headers}
            self.reply(200, dumps(seen).encode(), {"Content-Type": "application/json"})
        if self.path == "/quit":
            os._exit(0)

    do_POST = do_PUT = do_GET

    def digest_holds(self) -> bool:
        sent = parse_keqv_list(parse_http_list(self.headers.get("Authorization", "Digest a=b")[7:]))
        nonces = ("n1", sent.get("nc", ""), sent.get("cnonce", ""), "auth")
        return sent.get("response") == md5(md5("ann", "test", "sesame-1"), *nonces, md5("GET", "/digest"))

    def reply(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


signal.alarm(300)
server = HTTPServer(("127.0.0.1", 0), Handler)
Path(sys.argv[1]).write_text(f"{server.server_port}\n")
server.serve_forever()
