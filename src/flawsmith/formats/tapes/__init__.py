"""The file formats of recordings. Each opens a path as a Tape, which can also write that format."""
