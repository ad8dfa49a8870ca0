"""An RTSP camera on loopback that shows one colour: `rtsp_camera.py PORT COLOUR PASSWORD`."""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, colour, password = sys.argv[1:]
Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
frames = f"videotestsrc is-live=1 pattern={colour} ! video/x-raw,format=I420,width=320,height=240,framerate=25/1"
factory.set_launch(f"( {frames} ! jpegenc ! rtpjpegpay name=pay0 )")
permissions, token, auth = GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
for right in ("access", "construct"):
    permissions.add_permission_for_role("viewer", f"media.factory.{right}", True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "viewer")
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", password), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(auth)
server.get_mount_points().add_factory("/main", factory)
assert server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
