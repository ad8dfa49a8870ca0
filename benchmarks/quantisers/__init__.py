"""Compares Alight's INT8 landmark networks with those of stock quantisers."""
