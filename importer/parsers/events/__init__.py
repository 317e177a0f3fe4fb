"""Logs of checksummed protobuf records: TensorBoard's event files and W&B's run files."""
