"""Record framing and protobuf, for the binary formats."""
