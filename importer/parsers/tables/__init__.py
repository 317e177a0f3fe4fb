"""Logs that are rows under named columns: CSV, JSON Lines and JSON lists."""
