"""`fire` beside YOLO11n."""
