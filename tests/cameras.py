"""Real streams on loopback, which can be cut and restored: MJPEG over HTTP, and RTSP with a password."""

import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest

from . import own

PASSWORD = "s3cr3t-word"


class HttpCamera:
    """`colour` is what it shows; or "cut", and it hangs up; or "frozen", and it stays on the line without a word."""

    def __init__(self):
        camera, self.colour, self.sent = self, "red", 0

        self.files = {}  # which it serves too, by path; with "live" in that, as of no known length

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if camera.colour == "cut":
                    return self.send_error(503)
                if file := camera.files.get(self.path.partition("?")[0]):
                    self.send_response(200)
                    if "live" not in self.path:
                        self.send_header("Content-Length", str(len(file)))
                    self.end_headers()
                    return self.wfile.write(file)
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                while (colour := camera.colour) != "cut":
                    if colour != "frozen":
                        jpeg = cv2.imencode(".jpg", own.photo(colour, size=(320, 240))[..., ::-1])[1].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")
                        camera.sent += 1
                    time.sleep(0.01)
                return None

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # a reader that leaves
        self.url = f"http://admin:{PASSWORD}@127.0.0.1:{self.server.server_port}/video"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self.colour = "cut"
        self.server.shutdown()
        self.server.server_close()


class RtspCamera:
    """GStreamer's RTSP server, in the system's Python."""

    def __init__(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/main"

    def show(self, colour):
        command = ["/usr/bin/python3", Path(__file__).with_name("standins") / "rtsp_camera.py", str(self.port), colour]
        self.process = subprocess.Popen([*command, PASSWORD], stdout=subprocess.PIPE)
        if not self.process.stdout.readline():
            pytest.skip("an RTSP server takes python3-gi, gir1.2-gst-rtsp-server-1.0 and gstreamer1.0-plugins-good")

    def cut(self):
        self.process.kill()
        self.process.communicate()
